package test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hookorder/hookorder/test/model"
)

// useDials makes the release's chart the one whose values choose its objects and their fates.
func (r *release) useDials() {
	r.useManifests(readFile(r, "testdata", "dials", "templates", "all.yaml"))
	r.write("chart/values.yaml", r.own(readFile(r, "testdata", "dials", "values.yaml")))
}

// dial returns `upgrade --install` with some values, and any flags after them.
func (r *release) dial(values string) string { return "upgrade --install --set " + r.own(values) }

func (r *release) get(object, field string) string {
	r.Helper()
	return r.run("kubectl -n $REL get " + r.own(object) + " -o jsonpath='{" + field + "}'")
}

// withAndWithout runs a test through hookorder, and as its control with plain Helm.
func withAndWithout(t *testing.T, flags string, test func(r *release)) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { onEachHelmEarly(t, test) })
	t.Run("hookorder", func(t *testing.T) { onEachHelmEarly(t, func(r *release) { r.early(flags); test(r) }) })
}

// keeps checks that a command which fails changes no object but its hooks, and adds none.
func (r *release) keeps(line string) (stderr string) {
	r.Helper()
	state := func() map[string]string {
		objects := map[string]string{}
		for name, o := range r.live() {
			if o.GetKind() != "Job" {
				objects[name] = fmt.Sprint(o.GetUID(), o.Object["data"], o.Object["spec"], o.Object["rules"])
			}
		}
		return objects
	}
	before := state()
	stderr = r.helmFails(line)
	equal(r, "objects after "+line, state(), before)
	return stderr
}

func TestAFailedUpgradeLosesNothing(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]string{
		"under a release that is marked failed": {"creds=true,db=db:15,job=,post=fail,app=ok", "hard=true,db=db:16,job=fail,app=ok"},
		"after a failed rollback": {
			"creds=true,db=db:15,job=,app=hang", "creds=true,db=db:15,job=,app=ok", "rollback 1 --wait --timeout 2s", "hard=true,db=db:16,job=fail,app=ok",
		},
		"a live Role":   {"job=", "verb=get,job=,post=fail", "verb=delete,job=fail"},
		"a kept Secret": {"creds=true,keep=true,job=", "uninstall", "job=", "creds=true,optional=true,keep=true,job=fail"},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithout(t, "--fix early-database", func(r *release) {
				r.useDials()
				for _, step := range steps[:len(steps)-1] {
					if strings.Contains(strings.Fields(step)[0], "=") {
						step = r.dial(step)
					}
					r.try(r.command(step), "")
				}
				contains(r, r.keeps(r.dial(steps[len(steps)-1])), "pre-upgrade")
			})
		})
	}
}

func TestAKeptSecretOutlivesAFailedInstall(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.useDials()
		r.helm(r.dial("creds=true,keep=true,job="))
		r.helm("uninstall")
		before := r.get("secret/rel-creds", ".data")
		if said := r.helmFails(r.dial("creds=true,optional=true,keep=true,job=fail")); r.prefix != "" {
			contains(r, said, "gets the old value of the key password")
		}
		equal(r, "the Secret", r.get("secret/rel-creds", ".data"), before)
	})
}

func TestAKilledHelmLosesNoSecret(t *testing.T) {
	t.Parallel()
	for _, kill := range []string{"kill -HUP $!", "kill -KILL $(pgrep -P $!)"} {
		t.Run(kill, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.useDials()
				r.early()
				r.helm(r.dial("job="))
				r.run(r.command(r.dial("creds=true,optional=true,app=hang,pull=rel-pull2 --wait")) + " &\n" +
					"until kubectl -n $REL get deployment $REL-app; do kill -0 $!; sleep 0.2; done; " + kill + "; ! wait $!")
				r.get("secret/rel-creds secret/rel-pull2", ".kind")
			})
		})
	}
}

func TestASecretThatAHookHasUsedStays(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.early()
		r.helm(r.dial("job="))
		contains(r, r.helmFails(r.dial("hard=true,lookup=true,second=fail")), r.own("left Secret/rel-creds"), r.own("took back ServiceAccount/rel-app"))
		r.helm(r.dial("hard=true,lookup=true"))
		runs := r.ran("migrate", 2)
		equal(r, "the retry's password", runs[1].Env["PASSWORD"], runs[0].Env["PASSWORD"])
		lacks(r, r.run("kubectl -n $REL get secrets,serviceaccounts -o yaml"), "hookorder/early")
	})
}

func TestARetryChangesNoPasswordUnderADatabase(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.early("--fix early-database")
		r.helmFails(r.dial("hard=true,db=db,job=fail"))
		contains(r, r.keeps(r.dial("hard=true,db=db,job=fail")), "a pod has started with it")
		equal(r, "the hook's password", r.ran("migrate", 2)[1].Env["PASSWORD"], r.ran("db", 1)[0].Env["PASSWORD"])

		r = newRelease(r.TB, r.helmName)
		r.useDials()
		r.early("--fix early-database")
		r.run("sed -i 's/^  serviceName:/  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]\\n&/' chart/templates/all.yaml")
		contains(r, r.helmFails(r.dial("hard=true,db=db,job=fail --atomic")), r.own("left PersistentVolumeClaim/data-rel-db-0"))
	})
}

func TestARetryGetsWhatIsCorrected(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"", ",immutable=true"} {
		t.Run(more, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.useDials()
				r.early()
				r.helmFails(r.dial("hard=true,password=wrong,job=fail" + more))
				r.helm(r.dial("hard=true,password=right" + more))
				equal(r, "the password", r.ran("migrate", 2)[1].Env["PASSWORD"], "right")
				equal(r, "immutable", r.get("secret/rel-creds", ".immutable") == "true", more != "")
			})
		})
	}
}

func TestAnInterruptedRunLeavesWhatAnotherUses(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.helm(r.dial("job="))
		slow, other := r.command(r.dial("hard=true,db=unready")), r.command(r.dial("hard=true,db=unready,job=hang"))
		out := r.run("set -m; hookorder --fix early-database " + slow + " 2>log &\nours=$!\n" + `until grep -q "waiting for Stateful" log; do kill -0 $ours; sleep 0.1; done
			! hookorder ` + other + " 2>&1\n" + other + ` &
			until kubectl -n $REL get job $REL-migrate; do sleep 0.2; done; kill -INT -- -$ours; ! wait $ours; kill $!; ! wait $!; cat log`)
		contains(r, out, "another run is at work", "another run has recorded revision 2")
		lacks(r, out, "took back")
		r.get("secret/rel-creds serviceaccount/rel-app", ".kind")
	})
}

func TestWhatPlainHelmInstallsIsInstalled(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(r *release){
		"a key with no value": func(r *release) {
			r.helm(r.dial("creds=true,optional=true,blank=true"))
			contains(r, r.get("secret/rel-creds", ".data"), `"token":""`)
		},
		"an unknown field": func(r *release) {
			if r.is("3") {
				r.helm(r.dial("verb=get,stray=true"))
			}
		},
		"no right to patch": func(r *release) {
			r.run("kubectl -n $REL create role team --verb get,list,watch,create,update,delete --resource secrets,serviceaccounts,jobs; kubectl -n $REL create rolebinding team --role team --user team-$REL")
			r.helm(r.dial("creds=true,optional=true --kube-as-user team-$REL" + map[bool]string{true: " --server-side=false"}[r.is("4")]))
		},
		"a key for an immutable Secret": func(r *release) {
			r.helm(r.dial("creds=true,immutable=true,password=fixed,job="))
			r.run("sed -i 's/^  {{- if $v.blank }}/  extra: YQ==\\n&/' chart/templates/all.yaml")
			r.helmFails(r.dial("creds=true,immutable=true,password=fixed,optional=true"))
			r.ran("migrate", 1)
		},
		"a passing 500, before and after the write is stored": func(r *release) {
			var writes atomic.Int32
			r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
				if !isEarlyWrite(request) || writes.Add(1) > 2 {
					server.ServeHTTP(w, request)
					return
				} else if writes.Load() == 2 {
					server.ServeHTTP(httptest.NewRecorder(), request)
				}
				w.WriteHeader(http.StatusInternalServerError)
			})
			lacks(r, r.expect(0, r.command(r.dial("creds=true,optional=true")), "").stderr, "cannot")
		},
		"an odd TMPDIR": func(r *release) {
			r.run("mkdir a:b; touch file")
			for _, folder := range []string{"absent", "file", "a:b"} {
				r.run("TMPDIR=$PWD/" + folder + " " + r.command(r.dial("creds=true,optional=true,pull=rel-"+folder[:1]+"x"+fmt.Sprint(len(folder)))))
			}
		},
		"a downloader plugin": func(r *release) {
			r.write("helm/plugins/s3/plugin.yaml", "{name: s3, version: 1.0.0, downloaders: [{command: get, protocols: [s3]}]}")
			r.write("helm/plugins/s3/get", "#!/bin/sh\necho 'creds: true'\n")
			r.helm("install -f s3://bucket/values.yaml")
			r.get("secret/rel-creds", ".kind")
		},
		"a first install by force": func(r *release) {
			r.skipOn("3.9", "this Helm's install has no --force")
			r.helm("install " + map[bool]string{true: "--force-replace", false: "--force"}[r.is("4")])
		},
		"the output of a broken template": func(r *release) {
			r.write("chart/templates/broken.yaml", "kind: ConfigMap\nmetadata: {name: [oops}\n")
			contains(r, r.expect(1, r.command("template --debug"), "").stdout, "[oops}")
		},
		"a clean-up after a later failure": func(r *release) {
			r.helm(r.dial("job="))
			r.helmFails(r.dial("pull=rel-pull2,post=fail --cleanup-on-fail"))
			r.holds("Job/migrate", "Job/post")
		},
		"a rename under --replace": func(r *release) {
			r.helmFails(r.dial("job=fail"))
			said := r.expect(0, r.command(r.own("install --replace --set pull=rel-pull2")), "").stderr
			if !r.isPlain() { // nothing is deleted after a success, so the user is told how
				contains(r, said, r.own("left Secret/rel-pull in the cluster"))
				r.run(regexp.MustCompile("`(kubectl .*?)`").FindStringSubmatch(said)[1])
			}
			r.holds("Job/migrate", "Secret/pull2")
		},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithout(t, "", func(r *release) {
				r.useDials()
				test(r)
			})
		})
	}
}

func TestTheCleanUpObeysASignalWhileTheServerIsSilent(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useDials()
		r.helm(r.dial("job="))
		r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
			if request.Method != http.MethodDelete || isDryRun(request) {
				server.ServeHTTP(w, request)
				return
			}
			r.write("silent", "")
			<-r.Context().Done()
		})
		r.early()
		// A write that nothing cuts short would outlast timeout's patience, and end by SIGKILL.
		out := r.run("timeout --foreground -k 45 1000 " + r.command(r.dial("hard=true,job=fail")) + " 2>log &\nuntil test -e silent; do sleep 0.1; done; kill $!; wait $! || echo $?; cat log")
		contains(r, out, "gave up clearing up")
	})
}

func TestNoErrorQuotesANumberInASecret(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests(strings.NewReplacer("placeholder-value", "8675309123", ", optional: true", "").Replace(readCase(r, "harm/adopted-secret")))
		for _, flags := range []string{"", "--preflight=off"} {
			r.early(flags)
			said := r.helmFails("install")
			contains(r, said, "stringData.password is not a string")
			lacks(r, said, "8675309", "8.675309")
		}
	})
}

func TestANewKeyOfAnExternalSecret(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		const chart = `{apiVersion: external-secrets.io/v1, kind: ExternalSecret, metadata: {name: rel-s}, spec: {target: {name: rel-s}, data: [%s]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: rel-j, annotations: {helm.sh/hook: pre-upgrade}}
spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: %s, env: [{name: B, valueFrom: {secretKeyRef: {name: rel-s, key: b}}}]}]}}}`
		r.defineExternalSecrets()
		r.early()
		r.useManifests(fmt.Sprintf(chart, "{secretKey: a}", "ok"))
		r.helm("install")
		// This CRD has no status subresource, so the controller's first write would pass for somebody's edit.
		r.run("kubectl -n $REL wait externalsecret/$REL-s --for condition=Ready --timeout 2m")
		r.useManifests(fmt.Sprintf(chart, "{secretKey: a}, {secretKey: b}", "fail"))
		contains(r, r.helmFails("upgrade"), "added the key b", "took back the key b")
		equal(r, "keys", r.get("externalsecret/rel-s", ".spec.data[*].secretKey"), "a")
		r.useManifests(fmt.Sprintf(chart, "{secretKey: a}, {secretKey: b}", "ok"))
		r.helm("upgrade")
		r.useManifests(fmt.Sprintf(chart, "{secretKey: b}", "ok"))
		r.helm("upgrade")
		equal(r, "keys", r.get("externalsecret/rel-s", ".spec.data[*].secretKey"), "b")
	})
}

func TestADryRunListsTheWritesOfARealOne(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.skipOn("3.9", "this Helm has no --dry-run=server")
		r.useDials()
		r.early()
		listed := r.expect(0, r.command(r.dial("hard=true,verb=get --dry-run=server")), "").stderr
		equal(r, "writes", len(r.creations())+len(r.ownWrites()), 0)
		listed = regexp.MustCompile(`hookorder: Helm would .*\n`).ReplaceAllString(listed, "")
		listed, afterwards, _ := strings.Cut(listed, "hookorder: once Helm has ended, ")
		contains(r, afterwards, "would remove the annotation hookorder/early", r.own("Secret/rel-creds"))
		equal(r, "the list", strings.ReplaceAll(listed, "would create", "created"), r.expect(0, r.command(r.dial("hard=true,verb=get")), "").stderr)
		equal(r, "its length", strings.Count(listed, "would create"), 3)
	})
}

func TestRequestsGrowNoFasterThanObjects(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		requests := func(n int) int32 {
			r := newRelease(r.TB, r.helmName)
			var count atomic.Int32
			r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
				if !strings.Contains(request.URL.Path, "/leases") { // whose renewals grow with time
					count.Add(1)
				}
				server.ServeHTTP(w, request)
			})
			r.useManifests(fmt.Sprintf(`{{ range until %d }}
---
{apiVersion: v1, kind: Secret, metadata: {name: rel-{{ . }}}}
{{ end }}
---
apiVersion: batch/v1
kind: Job
metadata: {name: rel-j, annotations: {helm.sh/hook: pre-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: ok, envFrom: [{{ range until %[1]d }}{secretRef: {name: rel-{{ . }}}},{{ end }}]}]}}}`, n))
			r.early()
			r.helm("install")
			return count.Load()
		}
		if few, many := requests(10), requests(100); many > 10*few {
			r.Errorf("10 objects take %d requests, and 100 take %d", few, many)
		}
	})
}

// setPassword is a user's own write of a Secret, which may exist.
func (r *release) setPassword(secret, password string) {
	r.Helper()
	r.run(fmt.Sprintf(`kubectl -n $REL create secret generic $REL-%s --from-literal password=%s --dry-run=client -o yaml |
		kubectl -n $REL apply -f -`, secret, password))
}

// TestTheModelAgreesWithHelm keeps test/model honest.
func TestTheModelAgreesWithHelm(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			steps := model.Draw(seed, true)
			results := model.Play(t, "testdata/dials", steps)
			onHelm(t, "3.19", func(r *release) {
				r.useDials()
				for i, step := range steps {
					if step.Password != "" {
						r.setPassword("creds", step.Password)
					}
					line, _, _ := strings.Cut(step.String(), " rel")
					line += r.own(" " + strings.Join(step.Args("$REL", "chart")[len(strings.Fields(step.Verb)):], " ") + " -n $REL --timeout 15s")
					ended := r.try(line, "")
					var objects []string
					for _, name := range slices.Sorted(maps.Keys(r.live())) {
						objects = append(objects, strings.Replace(name, "/", "/rel-", 1))
					}
					revisions := strings.Fields(r.run("kubectl -n $REL get secrets -l owner=helm -o jsonpath='{.items[*].metadata.labels.status}'"))
					want := results[i]
					equal(r, line+"\n"+ended.stderr, model.Result{Failed: ended.status != 0, Objects: objects, Revisions: revisions},
						model.Result{Failed: want.Failed, Objects: want.Objects, Revisions: want.Revisions})
				}
			})
		})
	}
}
