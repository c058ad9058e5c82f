# Every container is a few lines of BusyBox.
image: docker.io/library/busybox:1.37
databaseURL: postgres://db.example/shop

migration:
  # A hook that migrates the database, as the application's account.
  enabled: true
  # Any other status makes it fail.
  exitStatus: 0
deployer:
  # An ordinary Job that asks the API server for the cluster's webhooks, with cluster-wide rights of its own.
  enabled: true

# As it comes, the chart installs under any Helm. Each switch adds one fault;
# the rule of `hookorder check` that names it is in brackets.
faults:
  # The migration runs at pre-install, before its account and Secret [late-dependency].
  earlyMigration: false
  # The deployer and its account are pre-install hooks, and its rights are not [late-dependency].
  lateRights: false
  # A pre-install Job sorts before its own hook account [late-dependency].
  weightTie: false
  # A post-delete Job runs after its account is gone [late-dependency].
  lateCleanup: false
  # The ClusterRoleBinding names the account in another namespace [subject-namespace].
  wrongSubjectNamespace: false
  # The Secret has hook keys under its labels [hook-annotation].
  hookKeysUnderLabels: false
  # A pre-install Job connects to the chart's own database [late-service].
  lateService: false
  # The application's account is a hook [recreated-account, leftover-hook].
  hookAccount: false
  # The Deployment waits for the post-install migration [wait-deadlock]. To run, that needs an image with kubectl.
  waitDeadlock: false
  # The migration reads a key that the previous revision's Secret lacks [stale-config].
  newSecretKey: false
  # The controller may not update the finalizers of its resource [missing-finalizers].
  missingFinalizers: false
  # The Deployment names no account [default-account].
  defaultAccount: false
  # A binding names a role that the chart lacks [missing-reference].
  missingRole: false
  # The deployer Job's name has no revision in it [immutable-job].
  fixedJobName: false
