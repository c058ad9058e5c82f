# One chart for many lifecycle scenarios. An image is "ok", "fail" or "hang"; "" leaves the object out.
job: ok          # a pre-install and pre-upgrade Job. It names the pull Secret, so there is always something to create early
second: ""       # a later Job of the same events
post: ""         # a post-install and post-upgrade Job
app: ""          # a Deployment that uses the account and Secret/rel-creds
db: ""           # a StatefulSet that uses Secret/rel-creds, and that the Jobs connect to
size: ""         # of that StatefulSet's claims
pull: rel-pull   # the pull Secret's name
hard: false      # the Jobs need the account and Secret/rel-creds, so plain Helm hangs
creds: false     # render those two although the Jobs do not need them
optional: false  # the Jobs read Secret/rel-creds if it is there
password: ""     # "" is random
lookup: false    # keep the live password
keep: false      # Secret/rel-creds has resource-policy: keep
existing: false  # leave Secret/rel-creds to the user
event: ""        # Secret/rel-creds is a hook of this event, after the Jobs
policy: ""       # and has this delete policy
immutable: false
blank: false     # Secret/rel-creds has a key whose value renders as null
verb: ""         # a Role with this verb, bound to the account `default`
role: rel-app    # that Role's name
stray: false     # that binding has a field that Kubernetes does not know
brief: false     # the first two Jobs go when they succeed, and so stay in the way when they fail
tidy: false      # a post-delete Job that needs the account
