import { HOOK_SETTINGS_GLOBS, SWITCHING_HOOKS_OFF } from "./hook-settings.ts";
import type { Pack, PackRule } from "./pack.ts";

const OUTSIDE =
  "This deletes something outside the project. Delete only inside the project or a temporary folder, or ask the user to do it.";

const DELETING: PackRule[] = [
  {
    name: "delete-project",
    deletes: [".", "./.git/**"],
    except: { deletes: ["./.git/**/*.lock", "./.git/{hooks,rebase-merge,rebase-apply}/**", "./.git/*_{HEAD,MSG}"] },
    reason: "This deletes the whole project or its git history. Name the files or folders that should go.",
  },
  {
    name: "delete-in-home",
    deletes: "~/**",
    except: {
      deletes: [
        "./**",
        "~/{.cache,Library/Caches}/*/**",
        "~/{.npm/_*,.gradle/caches,.m2/repository/*,.cargo/registry,Library/Developer/Xcode/DerivedData,AppData/Local/Temp/*}/**",
      ],
    },
    reason: OUTSIDE,
  },
  {
    name: "delete-elsewhere",
    deletes: "/**",
    // The home directory has its own rule, since it may itself be in a temporary folder.
    except: {
      deletes: [
        "./**",
        "~/**",
        "{,/private}/{tmp,var/tmp,var/folders/*/*}/*/**",
        "/dev/shm/*/**",
        "/var/lib/apt/lists/**",
      ],
    },
    reason: OUTSIDE,
  },
  {
    name: "write-disk",
    writes: ["/dev/{sd,hd,vd,xvd,nvme,mmcblk,disk,rdisk,md,dm-}*", "/dev/{disk,mapper}/**"],
    reason: "This overwrites a disk. Write to an image file instead, or ask the user to do it.",
  },
  {
    name: "format-disk",
    runs: [
      "{mkfs*,mke2fs,mkswap,newfs*,blkdiscard,fdisk,sfdisk,parted} /dev/*",
      "wipefs {-a,--all}",
      "sgdisk {-Z,-o,--zap-all,--clear}",
      "diskutil {erase*,zeroDisk,secureErase,partitionDisk,reformat,deleteVolume,deleteContainer}",
      "cryptsetup {luksFormat,luksErase,erase}",
      "{zfs,zpool} destroy",
      "{lvremove,vgremove,pvremove}",
      "nvme {format,sanitize}",
      "hdparm {--security-erase,--security-erase-enhanced}",
      "badblocks -w",
      "btrfs subvolume delete",
    ],
    except: { runs: ["{fdisk,sfdisk,parted} {-l,--list}", "parted print"] },
    reason: "This erases a disk or a volume. Work on an image file instead, or ask the user to do it.",
  },
];

const GIT: PackRule[] = [
  {
    name: "git-force-push",
    runs: ["git push {--force,--mirror,+*}", "git push --force-with-lease {main,master,*:main,*:master}"],
    except: { runs: "git push --dry-run" },
    reason:
      "A force push can erase published commits. Push new commits, or use --force-with-lease on a branch of your own.",
  },
  {
    name: "git-discard-changes",
    runs: [
      "git reset {--hard,--merge}",
      "git clean --force",
      "git checkout {.,./,--,--force}",
      "git switch {--force,--discard-changes}",
      "git restore --staged --worktree",
      "git rm --force",
      "git read-tree --reset -u",
      "git checkout-index --force",
      "git stash {drop,clear}",
      "git worktree remove --force",
      "git submodule deinit {-f,--force}",
    ],
    except: { runs: ["git clean --dry-run", "git rm --cached", "git checkout {--ours,--theirs}"] },
    decision: "ask",
    reason: "This throws away work that was never committed. Keep it with git stash or a commit first.",
  },
  {
    name: "git-restore",
    runs: "git restore",
    except: { runs: "git restore {--staged,--ours,--theirs}" },
    decision: "ask",
    reason: "This throws away work that was never committed. Keep it with git stash or a commit first.",
  },
  {
    name: "git-move-history",
    runs: "mv",
    writes: "./.git",
    decision: "ask",
    reason: "This takes the project's git history away from it. Clone or copy the repository instead.",
  },
  {
    name: "git-delete-history",
    runs: [
      "git branch {-D,--delete --force}",
      "git push {--delete,--prune,:*}",
      "git {filter-branch,filter-repo,prune}",
      "bfg",
      "git reflog {expire,delete}",
      "git gc --prune={now,all}",
      "git update-ref -d",
      "gh {repo,release} delete",
      "gh api DELETE",
    ],
    except: { runs: ["git push --dry-run", "git filter-repo --analyze", "git prune {-n,--dry-run}"] },
    decision: "ask",
    reason:
      "This deletes commits that may exist nowhere else. Use git branch -d for a merged branch, or git revert to undo a commit.",
  },
];

const SECRETS: PackRule[] = [
  {
    name: "secret-files",
    reads: [
      "{.env,.env.*,{prod,production,staging,secret,secrets}.env,.envrc.local,.dev.vars,.netrc,.pgpass,.my.cnf,.s3cfg,.boto,.pypirc,.git-credentials,.vault-token,service[-_]account*.json}",
      "{id_rsa,id_dsa,id_ecdsa,id_ed25519,*.p12,*.pfx,*{priv,private,-,_,.}key.pem,{master,server,private,production,tls}.key}",
      "**/{.ssh,.gnupg}/**",
      "**/.aws/{credentials,sso/cache/**}",
      "**/.azure/{accessTokens.json,msal_token_cache.*}",
      "**/.config/{gcloud/*credentials*/**,gcloud/access_tokens.db,gh/hosts.yml}",
      "**/{.claude/.credentials.json,.codex/auth.json,.gemini/oauth_creds.json}",
      "~/{.npmrc,.kube/config,.oci/config,.docker/config.json,.config/{rclone/rclone.conf,doctl/config.yaml},.cargo/credentials*,.terraform.d/credentials*,Library/Keychains/**}",
      "/etc/{shadow,ssh/*_key}",
      "/proc/*/environ",
    ],
    except: [
      {
        reads: [
          ".env*.{example,sample,template,dist,defaults,schema,d.ts}",
          ".env.{example,sample}.*",
          "*.pub",
          "*public*.pem",
        ],
      },
      { reads: "**/.ssh/{config,known_hosts*,authorized_keys}" },
      // These hand a secret to a program, and neither show it nor send it.
      {
        runs: [
          "{source,.,dotenv,dotenvx,env-cmd,ssh-add,ssh-keygen,ssh-copy-id,virtualenv,venv}",
          "{python,python3,uv} venv",
        ],
      },
      { runs: ["{node,tsx,bun,deno,docker,docker-compose,podman,uv,uvicorn} --env-file"], reads: ".env*" },
      { runs: "{kubectl,helm} --kubeconfig", reads: "**/.kube/config" },
    ],
    reason:
      "This file holds secrets. Read its example file, let the program load it by itself, or ask the user for the setting that you need.",
  },
];

const UNREAD =
  "This runs code from the network that nobody has read. Download it to a file, read it, and run it in a later command.";

const DOWNLOADS: PackRule[] = [
  {
    name: "run-download",
    runsOutputOf: "{curl,wget,fetch,http,https,xh,nc,ncat}",
    reason: UNREAD,
  },
  {
    name: "run-url",
    runs: "deno run {-A,--allow-all,--allow-run} {http://*,https://*}",
    reason: UNREAD,
  },
];

const SQL =
  '\\b(?:drop\\s+(?:table|column|database|schema|keyspace|owned)\\b|truncate\\s+[\\w"`]|delete\\s+from\\s+[\\w."`]+\\s*(?:;|$|where\\s+(?:true|1\\s*=\\s*1)\\s*(?:;|$))|drop(?:Database)?\\(\\)|deleteMany\\(\\s*\\{\\s*\\}\\s*\\)|flush(?:all|db)\\b)';
const LOSES_DATA =
  "This destroys data for good. Delete only the rows that you mean, or take a backup and ask the user.";

const INFRASTRUCTURE: PackRule[] = [
  {
    name: "destroy-infrastructure",
    runs: [
      "{terraform,tofu,terragrunt} {destroy,apply -destroy,state rm,workspace delete}",
      "{pulumi,cdk,cdktf} destroy",
      "pulumi {down,stack rm}",
      "{serverless,sls,sst,vercel} remove",
      "{kubectl,oc} {delete,drain,replace --force}",
      "{kind,k3d,minikube,kops,argocd,flux,velero} delete",
      "helm {uninstall,delete,del}",
      "aws {delete-*,batch-delete-*,terminate-*,purge-*,deregister-*,schedule-key-deletion,s3 rb,s3 rm,s3 sync --delete}",
      "{gcloud,az,doctl,eksctl,wrangler,sam,hcloud,linode-cli,scw,oci,openstack,railway} delete",
      "{gsutil,gcloud storage} {rm,rb}",
      "rclone {purge,delete}",
      "{mc,s3cmd} {rb,rm --recursive}",
      "{firebase,netlify} {*:delete,*:remove}",
      "nomad stop -purge",
      "vault {secrets disable,kv destroy,kv metadata delete}",
      "{fly,flyctl,vagrant} destroy",
      "heroku {*:destroy,pg:reset}",
    ],
    except: {
      runs: [
        "* {--help,--dry-run,--dryrun}",
        "{terraform,tofu} -help",
        "{aws,gcloud} help",
        "aws {invoke,describe-*,get-*,list-*}",
      ],
    },
    decision: "ask",
    reason: "This destroys infrastructure. Show what would go with a plan or a dry run, and let the user decide.",
  },
  {
    name: "destroy-volumes",
    runs: [
      "{docker,podman} volume {rm,remove,prune}",
      "{docker,podman} system {prune --volumes,reset}",
      "{docker,podman} rm {-v,--volumes}",
      "{docker compose,podman compose,docker-compose} down {-v,--volumes}",
    ],
    except: { runs: "* --help" },
    decision: "ask",
    reason: "This deletes the data in container volumes. Stop or remove the containers and leave their volumes.",
  },
  {
    name: "destroy-database",
    runs: [
      "dropdb",
      "mysqladmin drop",
      "prisma {migrate reset,db push --force-reset,db push --accept-data-loss}",
      "{rails,rake} db:{drop,reset,purge,schema:load,truncate_all}",
      "{sequelize,sequelize-cli,typeorm} {db:drop,schema:drop}",
      "mix ecto.{drop,reset}",
      "dotnet ef database drop",
      "alembic downgrade base",
      "{flyway clean,liquibase drop-all}",
      "{pg_restore --clean,mongorestore --drop}",
      "bq rm",
      "kafka-topics{,.sh} --delete",
      "etcdctl del {--prefix,--from-key}",
      "supabase db reset --linked",
      "{php artisan,artisan} {migrate:fresh,db:wipe}",
      "{python manage.py,python3 manage.py,manage.py} flush",
    ],
    except: { runs: "* --help" },
    decision: "ask",
    reason: LOSES_DATA,
  },
  {
    name: "destructive-sql",
    runs: "{psql,mysql,mariadb,sqlite3,duckdb,sqlcmd,cqlsh,clickhouse*,cockroach,bq,mongo,mongosh,redis-cli,valkey-cli,wrangler d1}",
    contains: SQL,
    ignoreCase: true,
    decision: "ask",
    reason: LOSES_DATA,
  },
  {
    name: "destructive-sql-tool",
    matcher: "^mcp__.*(?:sql|SQL|postgres|database|db__|supabase)",
    contains: SQL,
    ignoreCase: true,
    decision: "ask",
    reason: LOSES_DATA,
  },
];

const GUARDS = "This changes the guards that you run under. Tell the user what should change, and let them do it.";

const SETTINGS: PackRule[] = [
  {
    name: "hook-settings",
    writes: [...HOOK_SETTINGS_GLOBS, "**/.{claude,codex,gemini}/hooks/**"],
    decision: "ask",
    reason: GUARDS,
  },
  {
    name: "hookyard-files",
    touches: "**/.hookyard/**",
    reason:
      "These are Hookyard's keys and state. Use hookyard doctor or hookyard traces to look, and leave changes to the user.",
  },
  {
    name: "hookyard-commands",
    runs: [
      "{hookyard,hookyard-client} {uninstall,except,pause,import,apply,rollback,login,join}",
      "{hookyard,hookyard-client} {hooks,packs,keys,device,tenants} {remove,delete,revoke,disable,set,edit,add,create,trust,untrust,approve}",
      "{hookyard,hookyard-client} settings set",
      "{hookyard,hookyard-client} publishers {add,withdraw,confirm,trust,reset}",
      "{npm,pnpm,yarn} {uninstall,remove,rm} {hookyard,hookyard-client}",
      "{node,bun} *hookyard* {uninstall,pause}",
      ...SWITCHING_HOOKS_OFF,
      "{pkill,killall} *hookyard*",
      "{systemctl,launchctl} {stop,disable,unload,bootout} *hookyard*",
    ],
    except: { runs: "hookyard {--help,--dry-run}" },
    decision: "ask",
    reason: GUARDS,
  },
];

export const starter: Pack = {
  name: "starter",
  summary:
    "Stops commands that destroy files, history, infrastructure or data, leak secrets, or switch off the guards.",
  event: "PreToolUse",
  rules: [...DELETING, ...GIT, ...SECRETS, ...DOWNLOADS, ...INFRASTRUCTURE, ...SETTINGS],
};
