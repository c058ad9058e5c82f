package test

import (
	"encoding/base64"
)

// weekTests are ordinary mistakes, one after another. Each sentence must be true, and each step must work.
func weekTests() map[string]func(*release) {
	tests := map[string]func(*release){"week: a copy has a typo": copyHasATypo}
	for name, test := range map[string]func(*release){
		"a hook reads the old password": hookReadsOldValue, "a refused upgrade has changed the Service": refusedUpgradeStays,
		"objects are deleted": objectsAreDeleted, "a rollback to a failure": rollbackToAFailure, "a cause outlives its rollback": causeOutlivesRollback,
		"a finalizer holds an uninstall": finalizerHoldsUninstall, "a Job goes on trying": jobGoesOnTrying,
	} {
		tests["week: "+name] = func(r *release) {
			r.useWeek()
			r.helm("install --wait")
			test(r)
		}
	}
	return tests
}

func (r *release) useWeek() { r.useManifests(readFile(r, "testdata", "week.yaml")) }

// plainly runs some steps without hookorder.
func (r *release) plainly(steps func()) {
	prefix := r.prefix
	r.prefix = ""
	steps()
	r.prefix = prefix
}

// bothSay checks what a failed deploy has said, and that `why` agrees.
func (r *release) bothSay(deploy string, parts ...string) string {
	r.Helper()
	if unmet := r.unmet(deploy, parts); unmet != "" {
		r.Error(unmet)
	}
	said := r.whySays(parts...)
	r.Log(deploy, said)
	return said
}

// edit runs a printed `kubectl edit`, with a script of sed's as the editor.
func (r *release) edit(said, script string) {
	r.Helper()
	r.write("editor", "#!/bin/sh\nexec sed -i '"+script+"' \"$1\"\n")
	r.run("KUBE_EDITOR=./editor " + r.printed(said, "kubectl edit"))
}

func copyHasATypo(r *release) {
	r.skipOn("3", "this Helm runs no copies")
	r.useWeek()
	r.plainly(func() {
		r.helmFails("upgrade --install --set password=tuesday-word" + with)
		r.helmFails("upgrade --install --reset-values" + with)
	})
	r.Log(r.recordWhy("a copy has a typo", "Secret/rel-login still has an old value", "copy from a failed install", "put `hookorder` in front", "!day-word"))
	r.helm("upgrade --install --reset-values")
}

func hookReadsOldValue(r *release) {
	const upgrade = "upgrade --set password=friday-word,accepts=friday-word"
	said := r.bothSay(r.helmFails(upgrade), "Secret/rel-login still has an old value, which may be the cause", "reads its PASSWORD", "Revision 1 is still running", "!day-word")
	if r.is("4") {
		contains(r, said, "--fix fresh-config")
		r.early("--fix fresh-config")
	} else {
		lacks(r, said, "fresh-config")
		r.edit(said, "s/PASSWORD: .*/PASSWORD: "+base64.StdEncoding.EncodeToString([]byte("friday-word"))+"/")
	}
	r.helm(upgrade)
}

func refusedUpgradeStays(r *release) {
	r.plainly(func() { r.helmFails("upgrade --set label=other") })
	said := r.bothSay(r.helmFails("upgrade --set accepts=nothing"),
		"Service/rel-front selects no pod", "left over from revision 2, and not as in revision 1: spec.selector.app", "!still running")
	r.run(r.printed(said, "hookorder helm rollback"))
	contains(r, r.why(0, "--fail-on warning"), "and ready")
}

func objectsAreDeleted(r *release) {
	r.run("kubectl -n $REL delete service/$REL-front secret/$REL-login serviceaccount/$REL-app")
	said := r.recordWhy("objects are deleted", "Service/rel-front is missing", "Secret/rel-login is missing", "ServiceAccount/rel-app is missing")
	r.why(1, "")
	r.run(r.printed(said, "hookorder helm rollback"))
	r.why(0, "")
}

func rollbackToAFailure(r *release) {
	for range 2 {
		r.helmFails("upgrade --no-hooks --wait --timeout 3s --set tag=absent")
	}
	said := r.bothSay(r.helmFails("rollback --wait --timeout 3s"), "Revision 1 is the last that has succeeded", "!same command")
	r.run(r.printed(said, "hookorder helm rollback") + " --wait")
}

func causeOutlivesRollback(r *release) {
	r.early("--fail-fast=2s")
	r.Log(r.helmFails("upgrade --no-hooks --atomic --set script='echo a private line; exit 7'"))
	r.whySays("Revision 2 failed and was rolled back", "The cause then: Deployment/rel-app is not ready: container main exited with status 7", "!evidence", "!private")
}

func finalizerHoldsUninstall(r *release) {
	const held = "Secret/rel-login is being deleted"
	r.helm("upgrade --no-hooks --set finalizer=keep.example/archive")
	contains(r, r.helmFails("uninstall --wait --timeout 4s"), r.own(held), "keep.example/archive")
	said := r.expect(0, r.command("install --no-hooks --set finalizer=keep.example/archive"), "").stderr
	r.bothSay(said, held)
	r.run(r.printed(said, "kubectl patch"))
	r.whySays("Secret/rel-login is missing")
}

func jobGoesOnTrying(r *release) {
	_, all := r.says("upgrade --set retries=6,accepts=nothing", "| login refused")
	said := r.bothSay(all, "Job/rel-migrate has retries left, and goes on trying")
	lacks(r, all, "Fix the cause") // it was the user who ended it
	r.run(r.printed(said, "kubectl delete job"))
	equal(r, "the Job is there", r.has("job/$REL-migrate"), false)
}
