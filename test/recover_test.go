package test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const inProgress = "another operation (install/upgrade/rollback) is in progress"

// killDuring starts a command in a process group of its own, and kills all of it once a script has ended.
func (r *release) killDuring(line, reached string) {
	r.Helper()
	r.run("set -m; " + r.command(line) + " >log 2>&1 &\n" + r.own(reached) + "\nkill -KILL -- -$!; ! wait $!")
}

func (r *release) statuses() string {
	return r.run("kubectl -n $REL get secrets,configmaps -l owner=helm -o jsonpath='{.items[*].metadata.labels.status}'")
}

func untilThereIs(object string) string {
	return "until kubectl -n $REL get " + object + "; do kill -0 $!; sleep 0.1; done"
}

func TestAKilledRunIsTakenOver(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ first, killed, reached, driver string }{
		"at an install's hook":       {"", "job=hang", untilThereIs("job/rel-migrate"), "secret"},
		"while an upgrade waits":     {"job=ok", "app=hang --wait", untilThereIs("deployment/rel-app"), "configmap"},
		"in the wait of its own fix": {"job=ok", "app=hang --wait", "until helm history $REL -n $REL | grep 'hookorder waits'; do sleep 0.2; done", "secret"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				const values = "hard=true,password=fixed,"
				r.env = append(r.env, "HELM_DRIVER="+c.driver)
				r.useDials()
				if r.early(map[bool]string{true: "--fix wait-deadlock"}[strings.Contains(name, "fix")]); c.first != "" {
					r.helm(r.dial(values + c.first))
				}
				r.killDuring(r.dial(values+c.killed), c.reached)
				before, retry := r.identities(), r.dial(values+"app=ok")
				r.early()
				contains(r, r.helmFails(retry), inProgress, "since 20", "`hookorder unlock "+r.name, "--fix pending-release")
				contains(r, r.why(1, ""), "hookorder unlock "+r.name)
				r.early("--fix pending-release")
				rival := r.command(retry) + " >>log 2>&1 && echo won || echo lost"
				equal(r, "outcomes", r.run("{ ("+rival+") & ("+rival+"); wait; } | sort"), "lost\nwon\n")
				after := r.identities()
				for name := range before {
					equal(r, name, after[name], before[name])
				}
				r.isTidy()
			})
		})
	}
}

func TestALiveRunIsNeverTakenOver(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.helm(r.dial("job="))
		r.early("--fix pending-release")
		hang := r.command(r.dial("job=hang"))
		out := r.run("set -m; " + hang + " >log 2>&1 &\n" + r.own(untilThereIs("job/rel-migrate")) + `
			exec 2>&1; hookorder unlock $REL -n $REL || echo "unlock: $?"
			kill -STOP -- -$!; (sleep 8; kill -CONT -- -$!) & frozen=$(jobs -p | head -1)
			` + hang + ` || echo "takeover: $?"
			kubectl -n $REL get secrets -l status=pending-upgrade -o name; kill -HUP -- -$frozen; ! wait $frozen`)
		contains(r, out, "unlock: 1", "takeover: 1", "another run is at work", ".v2")
		equal(r, "after a hangup", r.statuses(), "deployed failed")
	})
}

// hookorder wakes first here. A Helm that wakes with it races it to the record, as docs/limits.md says.
func TestARunThatWakesUpLateWritesNothing(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.early()
		r.helm(r.dial("job="))
		out := r.run("set -m; " + r.command(r.dial("hard=true,job=hang --atomic")) + " >log 2>&1 &\n" + r.own(untilThereIs("job/rel-migrate")) + `
			kill -STOP -- -$!; hookorder unlock $REL -n $REL; ` + r.command(r.dial("hard=true")) + `
			kill -CONT $!; while kill -0 $!; do sleep 0.2; done; kill -CONT -- -$! || true; cat log`)
		contains(r, out, "another run has taken over")
		equal(r, "revisions", r.statuses(), "superseded failed deployed")
		r.get("secret/rel-creds", ".kind")
	})
}

func TestUnlockFreesWhatPlainHelmLeft(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		const unlock = "hookorder unlock $REL -n $REL"
		r.useDials()
		for _, step := range [][3]string{
			{r.dial("job=hang"), untilThereIs("job/rel-migrate"), "install --replace"},
			{r.dial("creds=true,app=hang --wait"), untilThereIs("deployment/rel-app"), r.dial("creds=true,app=ok")},
			{"rollback 3 --wait", "until helm history $REL -n $REL | grep pending-rollback; do sleep 0.1; done", "rollback 4"},
		} {
			r.prefix = ""
			r.killDuring(step[0], step[1])
			contains(r, r.helmFails(r.dial("job=")), inProgress)
			r.early("--fix pending-release")
			contains(r, r.helmFails(r.dial("job=")), "hookorder unlock "+r.name)
			contains(r, r.expect(2, "HELM_DRIVER=sql "+unlock, "").stderr, "only records in Secrets or ConfigMaps")
			r.expect(2, unlock+" --kubeconfig <(sed 's/^    token:/    as: nobody\\n&/' $KUBECONFIG)", "")
			contains(r, r.expect(0, unlock, "").stderr, "as failed")
			r.helm(step[2])
		}
		before := r.run("kubectl -n $REL get secrets -o yaml")
		contains(r, r.expect(0, unlock, "").stderr, "nothing to unlock")
		equal(r, "the records", r.run("kubectl -n $REL get secrets -o yaml"), before)

		r.run("set -m; " + r.command("rollback 3 --wait") + " &\nuntil helm history $REL -n $REL | grep pending-rollback; do sleep 0.1; done; kill $!; ! wait $!")
		lacks(r, r.statuses(), "pending")
		r.run(`kubectl -n $REL patch secret sh.helm.release.v1.$REL.v7 -p '{"stringData": {"release": "AAAA"}}'`)
		contains(r, r.expect(2, unlock, "").stderr, "is damaged")
	})
}

func TestAJobThatCannotChange(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		use := func(version string) {
			r.useManifests(strings.Replace(readCase(r, "plain-job-immutable"), "1.4.0", version, 1))
		}
		use("1")
		r.helm("install")
		use("2")
		contains(r, r.helmFails("upgrade"), "field is immutable")
		r.early()
		contains(r, r.helmFails("upgrade"), "[immutable-job]", "--fix immutable-job")
		r.early("--preflight=off")
		contains(r, r.helmFails("upgrade"), "check finds immutable-job", "--fix immutable-job")
		r.early("--fix immutable-job")
		contains(r, r.expect(0, r.command("upgrade"), "").stderr, "It runs again")
		equal(r, "messages", r.expect(0, r.command("upgrade"), "").stderr, "")
		use("3")
		r.helm("upgrade")
		r.helm("rollback")
		r.leavesOnly()
	})
}

func TestAPostDeleteHookGetsItsRights(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useCase("post-delete-loses-rbac")
		r.helm("install")
		r.timesOut("uninstall", `-willow" not found`)
		r.run("kubectl -n $REL delete jobs --all")
		r.helm("install")
		r.helm("upgrade")
		r.early()
		r.helm("rollback")
		r.helm("uninstall --keep-history")
		equal(r, "may delete Leases", r.ran("willow-tidy", 1)[0].May("delete", "leases"), true)
		r.holds()
		lacks(r, r.run("helm get hooks $REL -n $REL"), "hookorder")
	})
}

func TestAHookJobThatWasLeft(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useCase("reports/hook-job-left-blocks-upgrade.v1")
		r.timesOut("install", "vole-outside")
		r.useCase("reports/hook-job-left-blocks-upgrade.v2")
		if failure := r.helmFails("upgrade"); !regexp.MustCompile("already exists|field is immutable").MatchString(failure) {
			r.Fatal(failure)
		}
		r.early()
		lines := strings.Split(strings.TrimSpace(r.helmFails("upgrade")), "\n")
		contains(r, lines[len(lines)-1], "--fix stuck-hook")
		r.early("--fix stuck-hook")
		if !r.is("3.9") { // which has no --dry-run=server
			contains(r, r.expect(0, r.command("upgrade --dry-run=server"), "").stderr, "would delete Job/")
		}
		r.helm("upgrade")
		r.helm("rollback 4")
		r.leavesOnly()
	})
}

func TestARetryNamesTheInstallHooksThatItSkips(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useCase("reports/rescue-skips-install-hooks")
		r.helmFails("install --timeout 2s")
		r.early()
		contains(r, r.expect(0, r.command("upgrade --install"), "").stderr, r.own("skips the install hooks Job/rel-lark-first-user"), "helm get hooks")
		r.run(`helm get hooks $REL -n $REL | awk -v RS='---\n' '/first-user/' | kubectl create -n $REL -f -; kubectl -n $REL wait job/$REL-lark-first-user --for condition=complete --timeout 1m`)

		r = newRelease(r.TB, r.helmName)
		r.useManifests(strings.NewReplacer("pika-init:1", "{{ .Values.image }}:1", "pika-convert:1", "fail:1").Replace(readCase(r, "reports/retry-runs-upgrade-hooks")))
		r.helmFails("install --set image=fail")
		before := r.identities()
		r.early()
		contains(r, r.helmFails("upgrade --install --set image=ok"), "an upgrade skips the install hooks", "`hookorder helm install --replace")
		r.helm("install --replace --set image=ok")
		r.ran("pika-init", 2)
		equal(r, "identities", r.identities(), before)
	})
}

func TestAClaimThatIsAHook(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.useCase("reports/claim-as-hook")
		r.run("helm install $REL chart -n $REL --timeout 5s || true") // Helm 4 waits for a volume
		uid := r.get("pvc/rel-mole-data", ".metadata.uid")
		said := r.try(r.command("upgrade --timeout 3s"), "").stderr
		now := r.try("kubectl -n $REL get pvc $REL-mole-data -o jsonpath={.metadata.uid}{.metadata.deletionTimestamp}", "").stdout
		if equal(r, "the claim is safe", now == uid, r.prefix != ""); r.prefix == "" {
			return
		}
		contains(r, said, r.own("would now delete PersistentVolumeClaim/rel-mole-data"), r.own("Deployment/rel-mole"))
		r.skipOn("3.9", "the cure needs --take-ownership, which this Helm lacks")
		r.useManifests(r.follow(strings.ReplaceAll(r.helm("template"), "namespace: "+r.name+"\n", "namespace: demo\n"), "lasting-hook", ""))
		r.helm("upgrade --take-ownership")
		r.helm("upgrade")
		equal(r, "the claim after the cure", r.get("pvc/rel-mole-data", ".metadata.uid}{.metadata.deletionTimestamp"), uid)
	})
}

func TestARollbackAfterAFailedHook(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useCase("reports/rollback-after-failed-hook.v1")
		r.helm("install")
		before := r.identities()
		r.useManifests(strings.Replace(readCase(r, "reports/rollback-after-failed-hook.v2"), "egret-gate:1", "fail:1", 1))
		r.helmFails("upgrade")
		r.early()
		if ended := r.try(r.command("rollback"), ""); ended.status != 0 {
			contains(r, ended.stderr, "ConfigMap with the name", "`hookorder helm rollback "+r.name+" 1 -n")
			r.helm("rollback 1")
		}
		equal(r, "identities", r.identities(), before)
	})
}

// useWebhookCase serves the case's webhook on loopback, for as long as its Deployment has a ready pod.
func (r *release) useWebhookCase(name, group, kind, deployment, image string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if d, err := r.Client.AppsV1().Deployments(r.name).Get(request.Context(), r.own(deployment), metav1.GetOptions{}); err != nil || d.Status.ReadyReplicas == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		review, _ := io.ReadAll(request.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"allowed": true, %s}}`, regexp.MustCompile(`"uid":"[^"]*"`).Find(review))
	}))
	server.TLS = serving(r, r.own(deployment)+"."+r.name+".svc")
	server.StartTLS()
	r.Cleanup(server.Close)
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.TLS.Certificates[0].Certificate[1]}))
	r.define(crd(r.name+".example", kind, strings.ToLower(kind)+"s", "Namespaced"))
	r.useManifests(strings.NewReplacer(
		group, r.name+".example", "9443", fmt.Sprint(server.Listener.Addr().(*net.TCPAddr).Port), "    clientConfig:\n", "    clientConfig:\n      caBundle: "+bundle+"\n",
		"registry.invalid/", image, "  clusterIP: None\n", "  type: ExternalName\n  externalName: 127.0.0.1\n",
		"        namespace: demo\n    rules", fmt.Sprint("        namespace: demo\n        port: ", server.Listener.Addr().(*net.TCPAddr).Port, "\n    rules"),
	).Replace(readCase(r, name)))
}

func TestAWebhookBeforeItsServer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][3]string{"webhook-as-pre-install-hook": {"finch.example", "Basket", "rel-finch"}, "webhook-before-own-resource": {"heron.example", "Gauge", "rel-heron"}} {
		t.Run(name, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.useWebhookCase("reports/"+name, c[0], c[1], c[2], "unready/")
				if strings.Contains(name, "hook-as") { // an ordinary webhook may not have taken effect yet
					contains(r, r.helmFails("install"), "failed calling webhook")
					r.early()
					contains(r, r.helmFails("install --replace"), "of this release", "Its server is not ready", "check finds early-webhook", "--fix early-webhook")
					r.helm("uninstall")
				}
				r.run("sed -i s,unready/,slow/, chart/templates/all.yaml")
				r.early("--fix early-webhook")
				contains(r, r.expect(0, r.command("install"), "").stderr, r.own("created Deployment/"+c[2]+" early"))
				r.livesOn()
				r.leavesOnly()
			})
		})
	}
}

func TestTheWebhookOfAnotherRelease(t *testing.T) {
	onEachHelmEarly(t, func(operator *release) {
		operator.useWebhookCase("reports/webhook-of-other-release.operator", "gecko.example", "Vault", "rel-gecko", "unready/")
		operator.helm("install")
		r := newRelease(operator.TB, operator.helmName)
		r.useManifests(strings.ReplaceAll(readCase(r, "reports/webhook-of-other-release.user"), "gecko.example", operator.name+".example"))
		eventually(r, func() string {
			return map[bool]string{true: "the webhook has no effect yet"}[r.try("kubectl -n $REL create --dry-run=server -f chart/templates/all.yaml", "").status == 0]
		})
		r.early()
		contains(r, r.helmFails("install")+r.why(1, ""), "of the release "+operator.name, "Its server is not ready")
	})
}

func TestARunWithoutTheRightToALease(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.run("kubectl -n $REL create role team --verb '*' --resource secrets,serviceaccounts,jobs,pods; kubectl -n $REL create rolebinding team --role team --user team-$REL")
		r.early("--fix pending-release --fix stuck-hook")
		r.helmFails(r.dial("hard=true,brief=true,job=fail --kube-as-user team-$REL"))
		r.helm(r.dial("hard=true,brief=true --kube-as-user team-$REL"))
		r.helm("uninstall --kube-as-user team-$REL")
		r.holds()
	})
}
