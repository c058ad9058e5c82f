package test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookorder/hookorder/test/cluster"
)

// onNode is set in the process that runs inside the real node's namespaces.
var onNode = os.Getenv("HOOKORDER_ON_NODE") != ""

// enterNode runs this test or benchmark again, in a process that has a real node. It reports whether this is that process.
func enterNode(t testing.TB, flags ...string) bool {
	programs(t, "node-")
	if onNode {
		return true
	}
	trial := exec.Command("true")
	if cluster.Isolate(trial); trial.Run() != nil {
		cannotRun(t, "NO REAL CONTAINERS: the node needs root on Linux, with user namespaces")
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], flags...)
	cluster.Isolate(cmd)
	cmd.Env = append(os.Environ(), "HOOKORDER_ON_NODE=1")
	out, err := cmd.CombinedOutput()
	if _, isTest := t.(*testing.T); isTest || err != nil {
		t.Logf("%s", out)
	} else {
		fmt.Printf("%s", out)
	}
	must(t, err)
	return false
}

// TestOnARealNode runs containers.
func TestOnARealNode(t *testing.T) {
	runOnNode(t, failureTests(), storyTests(), patienceTests(), parityTests(standIn), weekTests(), obstacleTests(), readerTests(), cureTests())
}

// TestSlowCasesOnARealNode repeats there what a snapshot or the model shows, and has the controls that run plain Helm alone.
func TestSlowCasesOnARealNode(t *testing.T) {
	slow(t)
	interruptions := map[string]func(*release){"cure: a replacement is interrupted": replacementIsInterrupted}
	runOnNode(t, interruptions, causeTests(), stuckDeployTests(), parityTests(plainHelm))
}

// runOnNode runs tests with each Helm. They mostly wait, so they do so side by side.
func runOnNode(t *testing.T, groups ...map[string]func(*release)) {
	t.Parallel()
	_, subtests, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	flags := []string{
		"-test.run=^" + t.Name() + "$/" + subtests, "-test.parallel=12", "-test.timeout=100m",
		fmt.Sprint("-test.v=", testing.Verbose()), fmt.Sprint("-record=", *recording),
	}
	if !enterNode(t, flags...) {
		return
	}
	for _, tests := range groups {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				onEachHelmEarly(t, func(r *release) {
					r.early()
					test(r)
				})
			})
		}
	}
}

// vacate ends a finished test's pods, and with them the load of their restarts.
func (r *release) vacate() {
	cmd := exec.Command(filepath.Join(binDir(programs(r, "cluster-")[0]), "kubectl"), "-n", r.name, "delete", "deployments,statefulsets,daemonsets,jobs", "--all", "--wait=false")
	cmd.Env = r.env
	_ = cmd.Run()
}

// useCaseOnNode takes a case with BusyBox for each image, and with more replacements.
func (r *release) useCaseOnNode(name string, replacements ...string) {
	manifests := strings.NewReplacer(append(replacements, "store.demo", "store."+r.name)...).Replace(readCase(r, name))
	r.useManifests(regexp.MustCompile(`registry\.(invalid|example)/\S+`).ReplaceAllString(manifests, cluster.Image))
}

// workload returns a Deployment, StatefulSet, DaemonSet or Job of one container. pod and container are more fields, each ending in a comma.
func workload(kind, name, annotations, pod, container, script string) string {
	version, spec := "apps/v1", fmt.Sprintf("selector: {matchLabels: {app: %s}},", name)
	switch kind {
	case "DaemonSet": // Helm 3 would else take it for ready with its one pod down
		spec += " updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 1} },"
	case "Job":
		version, spec, pod = "batch/v1", "backoffLimit: 0,", pod+" restartPolicy: Never,"
	}
	return fmt.Sprintf(`---
apiVersion: %s
kind: %s
metadata: {name: rel-%s, annotations: {%s} }
spec: {%s template: {metadata: {labels: {app: %[3]s} }, spec: {%[6]s terminationGracePeriodSeconds: 0, containers: [{name: main, image: %q, command: [sh, -c, %q], %s}]} } }
`, version, kind, name, annotations, spec, pod, cluster.Image, script, container)
}

const earlyHook = `helm.sh/hook: "pre-install,pre-upgrade"`

// machine returns the fields of a pod and of its container that show it the installed programs and the machine's libraries.
func machine() (pod, container string) {
	for i, folder := range []string{os.Getenv("HOOKORDER_TOOLS"), "/lib", "/lib64"} {
		pod += fmt.Sprintf("{name: m%d, hostPath: {path: %q} },", i, folder)
		container += fmt.Sprintf("{name: m%d, mountPath: %q, readOnly: true},", i, folder)
	}
	return "volumes: [" + pod + "],", "volumeMounts: [" + container + "],"
}

// says runs a command until the explainer has printed each of some texts, and interrupts it. It returns what was printed
// until then, and all. So no test depends on how much a busy machine gets done within a timeout.
func (r *release) says(line string, texts ...string) (during, all string) {
	r.Helper()
	output, interrupt := r.start(line + " --timeout 4m")
	within(r, 4*time.Minute, func() string {
		during = output()
		unmet := r.unmet(during, texts)
		if unmet != "" && hasEnded(during) {
			r.Fatal("Helm has ended: " + unmet)
		}
		return unmet
	})
	if status := interrupt(); status == 0 {
		r.Errorf("the command has succeeded:\n%s", output())
	}
	return during, output()
}

// foreseen matches a warning of the preflight. That may have the words of a cause, before the cluster has the trouble.
var foreseen = regexp.MustCompile(`(?m)^hookorder: warning: .* \[[a-z-]+\]\n(  .*\n)*`)

// start runs a Helm command in the background. output returns what that has printed, without the preflight's warnings.
// interrupt returns its exit status once it has ended, by itself or at a signal.
func (r *release) start(line string) (output func() string, interrupt func() int) {
	r.write("log", "")
	cmd := r.shell("exec " + r.command(line) + " >>log 2>&1")
	must(r, cmd.Start())
	output = func() string { return foreseen.ReplaceAllString(readFile(r, r.home, "log"), "") }
	return output, func() int {
		if !hasEnded(output()) {
			_ = cmd.Process.Signal(syscall.SIGTERM)
		}
		_ = cmd.Wait() // the status tells all
		return cmd.ProcessState.ExitCode()
	}
}

// hasEnded reports whether Helm has printed its error.
func hasEnded(output string) bool { return strings.Contains("\n"+output, "\nError: ") }

func (r *release) why(status int, flags string) string {
	r.Helper()
	return r.expect(status, "hookorder why $REL -n $REL "+flags, "").stdout
}
