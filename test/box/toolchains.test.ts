import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startPackageMirror } from "../support/package-mirror.js";
import { findProgram } from "../support/programs.js";
import { bash, startRuntime } from "../support/runtime.js";
import { scratchFolder, writeFiles } from "../support/scratch.js";

const TOKEN = "mirror-token-marker";

/** Each fetches a package from the mirror that the operator's own settings name, builds with it, and runs the result. */
const LANGUAGES = [
  {
    needs: ["npm"],
    script: "npm install -g --no-audit --no-update-notifier greet && greet-node && ls ~/.npm/_cacache",
    says: "hello from Node",
  },
  {
    needs: ["pip", "python3"],
    script: `export PIP_BREAK_SYSTEM_PACKAGES=1; pip install --disable-pip-version-check greet && ~/.local/bin/greet-python &&
      python3 -c 'import of_the_operator'`,
    says: "hello from Python",
  },
  {
    needs: ["cargo"],
    files: {
      "rust/Cargo.toml": '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\ngreet = "1"\n',
      "rust/src/main.rs": 'fn main() { println!("{}", greet::TEXT); }',
    },
    script: "cargo install --debug --path rust && app && ls ~/.cargo/registry",
    says: "hello from Rust",
  },
  {
    needs: ["javac", "mvn"],
    files: {
      "java/pom.xml": `<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId>
        <parent><groupId>org.example</groupId><artifactId>greet</artifactId><version>1</version></parent></project>`,
      "java/App.java": `class App { public static void main(String[] args) throws Exception {
        java.security.MessageDigest.getInstance("SHA-256");
        var proxy = java.net.ProxySelector.getDefault().select(new java.net.URI("https://example.org")).get(0);
        System.out.println("hello from Java, proxy " + proxy.type()); } }`,
    },
    script: "cd java && mvn -B -q validate && ls ~/.m2/repository/org/example/greet && javac App.java && java App",
    says: "hello from Java, proxy HTTP",
  },
  {
    needs: ["go"],
    files: {
      "go/go.mod": "module gopher\ngo 1.19\nrequire example.org/greet v1.0.0\n",
      "go/main.go": 'package main\nimport "example.org/greet"\nfunc main() { println(greet.Text) }\n',
    },
    // A new home has no compiled runtime, and optimising that is most of the work.
    script: "cd go && go install -gcflags='all=-N -l -dwarf=false' -mod=mod -modcacherw . && gopher && ls ~/go/pkg/mod",
    says: "hello from Go",
  },
  {
    needs: ["cc", "make"],
    files: { "c/app.c": "#include <stdio.h>\nint main(void) { puts(TEXT); }\n" },
    script: "make -C c app && c/app",
    says: "hello from C",
  },
].filter(({ needs }) => needs.every((program) => findProgram(program)));

function operatorHome(host: string) {
  const url = `http://ann:${TOKEN}@${host}`;
  return scratchFolder({
    "diary.txt": "",
    ".npmrc": `registry=http://${host}/npm/\n//${host}/npm/:_authToken=${TOKEN}\n`,
    ".config/pip/pip.conf": `[global]\nindex-url = ${url}/pip\n`,
    ".config/go/env": `GOPROXY=${url}/go\nGOSUMDB=off\n`,
    ".cargo/config.toml": `[source.crates-io]\nreplace-with = "team"\n[registries.team]\nindex = "sparse+http://${host}/cargo/"\ntoken = "${TOKEN}"\n`,
    ".m2/settings.xml": `<settings><mirrors><mirror><id>team</id><url>http://${host}/maven</url><mirrorOf>*</mirrorOf></mirror></mirrors>
      <servers><server><id>team</id><username>ann</username><password>${TOKEN}</password></server></servers></settings>`,
  });
}

/** The home above is a made-up one, so this machine's version managers are named where they really are. */
function installedManagers() {
  const folders = Object.entries({ RUSTUP_HOME: ".rustup", PYENV_ROOT: ".pyenv" });
  const found = folders.map(([variable, name]) => [variable, process.env[variable] ?? join(homedir(), name)]);
  return Object.fromEntries(found.filter(([, folder]) => existsSync(folder)));
}

describe.skipIf(!findProgram("bwrap"))("the operator's toolchains", () => {
  it.each(["machine", "system"])(
    "build and run in a box whose view is %s",
    async (view) => {
      const mirror = await startPackageMirror();
      const HOME = operatorHome(mirror.host);
      if (findProgram("python3")) {
        const env = { PATH: process.env.PATH, HOME };
        const packages = execFileSync("python3", ["-c", "import site; print(site.USER_SITE)"], { env }).toString();
        writeFiles(packages.trim(), { "of_the_operator.py": "" });
      }
      const before = readdirSync(HOME, { recursive: true });
      const scripts = [
        ...LANGUAGES.map(({ script }) => script),
        `env; cat ~/.npmrc ~/.config/pip/pip.conf ~/.config/go/env ~/.cargo/config.toml ~/.m2/settings.xml; ls -A ${HOME}; true`,
      ];
      const world = await startRuntime([...scripts.map((_, index) => bash(`bash step-${index}.sh`)), "Done."], {
        files: Object.assign(
          Object.fromEntries(scripts.map((script, index) => [`step-${index}.sh`, script])),
          ...LANGUAGES.map(({ files }) => files),
        ),
        env: { HOME, ...installedManagers(), CFLAGS: `-DTEXT='"hello from C"'`, NPM_TOKEN: TOKEN },
        sandbox: { mode: "required" },
        environments: { default: { view, allowedDomains: [mirror.host] } },
      });

      const results = (await world.run("Build everything.")).of("ui.tool.result");

      for (const [index, { says }] of LANGUAGES.entries())
        expect.soft(results[index]).toMatchObject({ isError: false, output: expect.stringContaining(says) });
      const { output: seen } = results.at(-1);
      expect(seen).toContain(`index-url=http://${mirror.host}/pip`);
      expect(seen).not.toContain(TOKEN);
      if (view === "system") expect(seen).not.toContain("diary.txt");
      expect(mirror.authorizations).toEqual([]);
      expect(readdirSync(HOME, { recursive: true })).toEqual(before);
    },
    180_000,
  );
});
