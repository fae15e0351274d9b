import type { RuleName } from "../../findings.js";
import { words } from "../../wildcard.js";

/** Programs, and a regular expression for the words that make them risky, read from the first word that is no option. */
type Rows = readonly (readonly [programs: string, verbs: string])[];

const ANYTHING = ".*";
/** The rest of a script's name, unless it says that the script only looks, as `release:check` does. */
const SCRIPT = "(?![:_-](check|test|lint|verify|validate|dry-?run)( |$))([:_-]\\S*)?";
const CLOUD_VERBS =
  "create|delete|update|deploy|destroy|remove|rm|set|add|start|stop|restart|reset|resize|patch|import|apply|submit|up|ssh|" +
  "scp|enable|disable|purge|upload|deallocate|scale";

const AWS_READS = "describe|get|list|ls |wait|help|search|lookup|head|validate|scan|query|tail|filter|batch-get";
const DESTROYS_ROWS = String.raw`\b(drop\s+(database|schema|table|keyspace)|truncate\s+[\w"]|delete\s+from|dropDatabase)|\.drop\(`;

const NAMING: readonly (readonly [programs: string, options: string])[] = [
  ["make", "-C -f --directory --file"],
  ["just", "-d -f --working-directory --justfile"],
  ["task", "-d -t --dir --taskfile"],
  ["npm", "-w --workspace --prefix"],
  ["pnpm turbo", "-C -F --dir --filter"],
  ["yarn bun", "--cwd --filter"],
  ["mvn mvnw", "-f -P -pl --file --projects"],
  ["gradle gradlew", "-p -x --project-dir --exclude-task"],
  ["kubectl oc helm", "-n --namespace --context"],
  ["aws", "--profile --region --output --query --endpoint-url"],
];

/** For each program, the options whose value is a name and never a verb. */
export const NAMING_OPTIONS: ReadonlyMap<string, ReadonlySet<string>> = new Map(
  NAMING.flatMap(([programs, options]) => [...words(programs)].map((name) => [name, words(options)] as const)),
);

export const RISKS: readonly { rule: RuleName; does: string; rows: Rows }[] = [
  {
    rule: "push",
    does: "changes a remote repository",
    rows: [
      ["hg darcs bzr hub dvc git-lfs", "push"],
      ["git-push", ANYTHING],
      ["jj", "git push"],
      ["svn", "commit|ci|import"],
      ["gt", "(stack )?submit"],
    ],
  },
  {
    rule: "discard-history",
    does: "discards history or uncommitted work",
    rows: [
      ["bfg git-filter-repo", ANYTHING],
      ["hg", "strip|purge|rollback"],
    ],
  },
  {
    rule: "publish",
    does: "publishes a package or an image, or withdraws one",
    rows: [
      [
        "npm pnpm yarn bun",
        "(npm |workspaces? \\S+ )?(pub(lish)?|unpublish|deprecate|(dist-tag|owner) (add|rm|remove)|access (set|grant|revoke))",
      ],
      ["npm pnpm yarn bun", `(workspace \\S+ )?(run(-script)? )?(publish|release)${SCRIPT}`],
      ["cargo", "publish|yank|release"],
      ["skopeo", "(copy|sync) \\S+ docker://\\S+|delete"],
      ["poetry uv pdm hatch flit rye maturin deno jsr lerna changeset vsce ovsx expo conan wasm-pack ko", "publish"],
      ["dart flutter", "pub publish"],
      ["twine anaconda cabal stack hf huggingface-cli", "upload"],
      ["python python3", "setup\\.py .*upload"],
      ["gem", "push|yank"],
      ["docker podman buildah nerdctl docker-compose helm oras crane nuget", "(image |manifest |compose )?push"],
      ["dotnet", "nuget (push|delete)"],
      ["pod", "(trunk|repo) push"],
      ["mix", "hex\\.publish"],
      ["mvn mvnw", "(\\S+ )*(deploy(:\\S+)?|release:perform)"],
      ["gradle gradlew sbt", "(\\S+ )*(\\S*:)?publish(?!\\w*Local)\\w*"],
      ["make just task rake", `(\\S+ )*(publish|(docker-)?push)${SCRIPT}`],
      ["goreleaser rake", "release"],
      ["semantic-release release-it np gh-pages", ANYTHING],
    ],
  },
  {
    rule: "deploy",
    does: "deploys",
    rows: [
      ["npm pnpm yarn bun", `(workspace \\S+ )?(run(-script)? )?deploy${SCRIPT}`],
      ["make just task rake cap fab mix turbo nx", `(\\S+ )*deploy${SCRIPT}`],
      ["vercel", "$|deploy|promote|rollback|redeploy|remove|rm|alias|(env|domains|dns) (add|rm)|\\.\\S*"],
      [
        "netlify firebase fly flyctl wrangler serverless sls sam sst supabase eb kamal dokku azd",
        `(\\S+ )?\\S*(deploy|publish|destroy|delete|remove)`,
      ],
      ["fly flyctl railway amplify supabase eas", "(db )?(launch|scale|up|down|push|submit)|secrets (set|unset)"],
      ["wrangler", "secret put"],
      ["eas", "update"],
      ["deno deployctl", `(task )?deploy${SCRIPT}`],
      ["heroku", "\\S*(create|destroy|set|unset|scale|restart|reset|release|rollback|push|run|deploy)"],
      ["func", "azure functionapp publish"],
      ["mkdocs", "gh-deploy"],
      ["surge fastlane", ANYTHING],
    ],
  },
  {
    rule: "infrastructure",
    does: "changes infrastructure",
    rows: [
      [
        "terraform tofu terragrunt",
        "(run-all |run )?(apply|destroy|import|taint|untaint|force-unlock|state (rm|mv|push)|workspace delete)",
      ],
      ["pulumi", "up|update|destroy|down|import|cancel|stack rm|state delete"],
      ["cdk cdktf", "deploy|destroy|bootstrap"],
      [
        "kubectl oc",
        "apply|create|delete|replace|patch|edit|scale|autoscale|set|label|annotate|expose|run|exec|debug|cp|drain|cordon|" +
          "uncordon|taint|rollout (restart|undo|pause|resume)",
      ],
      ["helm helmfile", "install|upgrade|uninstall|delete|rollback|apply|sync|destroy"],
      [
        "argocd flux istioctl skaffold nomad vault consul kops velero",
        "(\\S+ )?(sync|create|delete|install|run|stop|write|put|deploy)",
      ],
      ["aws", "s3 (cp|mv|rm|rb|mb|sync)"],
      ["aws", `(?!configure|s3 |eks update-kubeconfig|${AWS_READS})\\S+ (?!${AWS_READS})\\S+`],
      [
        "gcloud az doctl eksctl oci hcloud linode-cli bq",
        `(?!config |account set)(\\S+ ){0,4}(${CLOUD_VERBS})(-\\S+)?`,
      ],
      ["gcloud", "storage (cp|mv|rsync)"],
      ["gsutil s3cmd rclone azcopy", "cp|mv|rm|rb|mb|put|del|rsync|sync|copy|copyto|move|delete|purge|remove"],
      ["ansible ansible-playbook salt", ANYTHING],
      ["packer", "build"],
      ["vagrant kind minikube", "destroy|delete"],
      ["docker", "(stack|service|swarm) (deploy|create|update|scale|rm|leave)"],
    ],
  },
  {
    rule: "remote-change",
    does: "changes something on a hosting service",
    rows: [
      [
        "gh glab",
        "(?!search |config )\\S+ (deploy-key |autolink )?(update-branch|create|merge|close|reopen|edit|delete\\S*|comment|note|review|approve|ready|upload|set|add|remove|" +
          "archive|rename|transfer|fork|sync|run|rerun|cancel|enable|disable|lock)",
      ],
    ],
  },
  {
    rule: "secret-file",
    does: "prints credentials",
    rows: [
      ["gh glab", "auth token"],
      ["gcloud", "auth \\S* ?print-\\S+|secrets versions access"],
      ["az", "keyvault secret (show|download)|account get-access-token"],
      ["vault", "read|kv get"],
      ["aws", "configure (get|export-credentials)|secretsmanager get-secret-value|ecr get-login\\S*"],
      ["security", "find-\\w+-password|dump-keychain"],
    ],
  },
  {
    rule: "destroy-data",
    does: "destroys data that no checkpoint can bring back",
    rows: [
      ["dropdb dropuser", ANYTHING],
      ["mysqladmin", "drop"],
      ["docker podman", "\\w+ prune|volume (rm|remove)"],
      ["prisma", "migrate (reset|deploy)"],
      ["rails rake", "db:(drop|reset)"],
      ["supabase", "db reset"],
      ["flyway", "clean"],
      ["python python3", "\\S*manage\\.py flush"],
      ["php", "artisan (migrate:(fresh|reset|refresh)|db:wipe)"],
    ],
  },
  {
    rule: "system-change",
    does: "changes the machine itself",
    rows: [
      ["shutdown reboot halt poweroff telinit swapoff umount insmod rmmod modprobe setcap nsenter killall5", ANYTHING],
      [
        "useradd userdel usermod adduser deluser groupadd groupdel passwd chpasswd chsh iptables ip6tables nft ufw",
        ANYTHING,
      ],
      ["init", "[0-6]"],
      ["mount", "\\S+"],
      ["sysctl", "\\S+=.*"],
      [
        "systemctl launchctl",
        "start|stop|restart|reload|enable|disable|mask|kill|isolate|reboot|poweroff|halt|load|unload",
      ],
      ["service", "\\S+ (start|stop|restart|reload)"],
      ["longrein", "approvals|token"],
    ],
  },
];

const DESTROYS_DATA = ["destroy-data", "destroys data in a database"] as const;
const PRINTS_CREDENTIALS = ["secret-file", "prints credentials"] as const;

/** Risks that show in options or in a query, found anywhere in the arguments or the input. */
export const RISKY_TEXT: readonly (readonly [programs: string, pattern: RegExp, rule: RuleName, does: string])[] = [
  [
    "psql mysql mariadb mongo mongosh clickhouse-client cqlsh sqlcmd wrangler",
    new RegExp(DESTROYS_ROWS, "i"),
    ...DESTROYS_DATA,
  ],
  [
    "docker docker-compose podman",
    new RegExp(`^(?=.{0,200}\\bexec ).*?(${DESTROYS_ROWS}| dropdb )`, "is"),
    ...DESTROYS_DATA,
  ],
  ["redis-cli valkey-cli", /\bflush(all|db)\b/i, ...DESTROYS_DATA],
  ["prisma", /--(force-reset|accept-data-loss)/, ...DESTROYS_DATA],
  ["gh glab", /^auth status .*(-t|--show-token)\b/, ...PRINTS_CREDENTIALS],
  ["aws", /--with-decryption/, ...PRINTS_CREDENTIALS],
  [
    "kubectl oc",
    /^(?=.*\bget secrets?\b).* (-o|--output)[ =]?(yaml|json|go-)|^config view .*--raw/,
    ...PRINTS_CREDENTIALS,
  ],
  [
    "gh glab",
    /^api (?!.*(-X|--method)[ =]?GET)(?!graphql(?!.*mutation))(.* )?(-X|--method|-[fF]|--(raw-)?field|--input)/is,
    "remote-change",
    "changes something on a hosting service",
  ],
  ["docker podman", /(^| )--push\b|(-o|--output)[ =]type=registry/, "publish", "publishes an image"],
  [
    "docker podman",
    /(^| )(--privileged|--pid[= ]host|(-v|--volume)[= ]\/(etc|root|home|var\/run\/docker\.sock)?:)/,
    "system-change",
    "gives a container control of the machine",
  ],
  ["docker docker-compose podman", /(^| )down .{0,200}(-v|--volumes)( |$)/, "destroy-data", "removes data volumes"],
  ["crontab", /^(?!(-u \S+ )?-l( |$))/, "system-change", "changes the commands that run on a schedule"],
  ["kill", /^\S+ (.* )?-1\s*$|^(-\S+ )?1\s*$/, "system-change", "stops every process"],
];
