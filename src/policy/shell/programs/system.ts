import { each, type Invocation, type Programs } from "../invocation.js";
import { Options } from "../options.js";
import { isDevice } from "../system-paths.js";

/** Programs that change who may do what, and those that work on whole disks. */
export const SYSTEM_TOOLS: Programs = {
  ...each(
    "sudo sudoedit sudo-rs su doas pkexec runuser run0 gosu su-exec setpriv chpst gksu gksudo kdesu dzdo pbrun visudo",
    (call) => call.report("privilege-escalation", "runs with another user's rights"),
  ),
  ...each(
    `mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted cryptsetup pvcreate
    pvremove lvremove hdparm badblocks tune2fs e2fsck fsck ddrescue dcfldd`,
    diskTool,
  ),
  diskutil(call) {
    if (/^(erase|zero|random|secure|partition|reformat)/i.test(call.args[0] ?? ""))
      call.report("device-write", "erases a disk");
  },
  chmod,
  ...each("chown chgrp chattr", (call) => {
    const options = new Options(call.args);
    alters(call, options.operands.slice(options.has("--reference") ? 0 : 1), options.has("-R --recursive"));
  }),
  setfacl(call) {
    const options = new Options(call.args, "-m -x --modify --remove --set");
    if (options.values("-m --modify --set").some((acl) => /(^|[,:])o(ther)?::?([rx-]*w|[2367])/.test(acl))) {
      call.report("world-writable", "lets every user write");
    }
    alters(call, options.operands, options.has("-R --recursive"));
  },
  umask(call) {
    if (call.args.some((mask) => /^[0-7]*[0145]$/.test(mask)))
      call.report("world-writable", "lets every user write new files");
  },
};

function diskTool(call: Invocation): void {
  const onlyLists = /disk$|^parted$/.test(call.name) && call.args.some((arg) => /^(-l|--list|print)$/.test(arg));
  const paths = call.args.filter((arg) => !arg.startsWith("-")).map((arg) => arg.replace(/^of=/, ""));
  if (!onlyLists && paths.some((path) => isDevice(call.locate(path)))) call.report("device-write", "writes to a disk");
  call.mayRead(call.args);
}

function alters(call: Invocation, paths: readonly string[], recursive: boolean): void {
  for (const path of paths) call.touch(recursive ? "alter-tree" : "alter", path);
}

function chmod(call: Invocation): void {
  // A mode can look like an option, as `-x` does.
  const isOption = (arg: string): boolean => /^(--.*|-[RcfvhHLP]+)$/.test(arg);
  const options = new Options(call.args.filter((arg) => isOption(arg) && arg !== "--"));
  const operands = call.args.filter((arg) => !isOption(arg));
  if (!options.has("--reference")) checkMode(call, operands.shift() ?? "");
  alters(call, operands, options.has("-R --recursive"));
}

export function checkMode(call: Invocation, mode: string): void {
  if (isWorldWritable(mode)) call.report("world-writable", "lets every user write");
  if (/^0*[4-7][0-7]{3}$|(^|,)[ua]*[+=][rwx]*s/.test(mode))
    call.report("system-change", "makes a program run as its owner");
}

/** Applies a mode's clauses in turn. A clause that names nobody is limited by the umask, which shields others. */
function isWorldWritable(mode: string): boolean {
  let writable = false;
  for (const clause of mode.split(",")) {
    if (/^[+=]?[0-7]+$/.test(clause)) writable = /[2367]$/.test(clause);
    if (!/^[ugoa]+[-+=]/.test(clause) || !/^[ug]*[oa]/.test(clause)) continue;
    // `o=u` copies the owner's rights, which nearly always include writing.
    for (const [, operator, rights = ""] of clause.matchAll(/([-+=])([a-zA-Z]*)/g)) {
      const includesWrite = /[wu]/.test(rights);
      if (includesWrite || operator === "=") writable = includesWrite && operator !== "-";
    }
  }
  return writable;
}
