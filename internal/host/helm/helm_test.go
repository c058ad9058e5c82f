package helm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{ // release, namespace, and whether it is client-side
		"install rel chart -n demo":                                 "rel demo false",
		"-ndemo upgrade -i --wait rel chart":                        "rel demo false",
		"upgrade -if values.yaml rel chart -in demo":                "rel demo false",
		"--kube-context c upgrade --set a=b -f - rel chart -n=demo": "rel demo false",
		"template --namespace=a --namespace b -- rel chart":         "rel b false",
		"install rel chart --post-renderer-args --namespace=other":  "rel  false",
		"install rel chart -n demo --description -no_downtime":      "rel demo false",
		"install rel chart --password -n1 --set-string -n=x":        "rel  false",
		"install -g chart":               "  false",
		"install --new-switch rel chart": "  false",
		"diff upgrade rel chart":         "rel  false",
		"diff upgrade --color rel --no-color chart -C 3 --server-side false": "rel  true",
		"rollback rel 2":                        "rel  false",
		"uninstall rel":                         "rel  false",
		"uninstall rel another":                 "  false",
		"install --server-side=false rel chart": "rel  true",
		"install --server-side rel chart":       "rel  false",
		"upgrade --server-side false rel chart": "rel  true",
		"upgrade --server-side auto rel chart":  "rel  false",
	} {
		c := Parse("helm", strings.Fields(line))
		if got := fmt.Sprint(c.Release(), " ", c.Value("namespace"), " ", c.ClientSide()); got != want {
			t.Errorf("%s: got %q", line, got)
		}
		if got := strings.Join(c.Args(), " "); got != line && !strings.Contains(line, "-if") {
			t.Errorf("%s: written as %s", line, got)
		}
	}
}

func TestNamespace(t *testing.T) {
	program := script(t, `echo "$@"`)
	for _, c := range [][3]string{
		{"install -n stated", "inherited", "stated"},
		{"install", "inherited", "inherited"},
		{"install --set a=b --kube-context c", "", "env HELM_NAMESPACE --kube-context c"},
	} {
		t.Setenv("HELM_NAMESPACE", c[1])
		if got := Parse(program, strings.Fields(c[0])).Namespace(); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func script(t *testing.T, text string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "helm")
	if err := os.WriteFile(program, []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return program
}

func TestAbilities(t *testing.T) {
	recent, refusing := Abilities{Major: 4, DryRunsOnServer: true}, Abilities{Major: 4, DryRunsOnServer: true, RefusesCopies: true}
	for version, want := range map[string]Abilities{
		"v3.12.3": {Major: 3}, "v3.13.0": {Major: 3, DryRunsOnServer: true},
		"v4.0.0+g99cd196": {Major: 4, DryRunsOnServer: true, CannotAdopt: true},
		"v4.0.1+g12500dd": refusing, "v4.0.4": refusing, "v4.1.3+conda-forge": refusing, "v4.1": refusing,
		"v4.0.5": recent, "4.2.0": recent, "v4.2.0": recent, "v4.10.1": recent, "Client: v2.17.0": {},
	} {
		if got, _ := (Command{Program: script(t, "echo "+version)}).Abilities(); got != want {
			t.Errorf("%s: got %+v", version, got)
		}
	}
}

func installedHelms(t *testing.T) []string {
	var helms []string
	for name := range strings.FieldsSeq(os.Getenv("HOOKORDER_PROGRAMS")) {
		helm := filepath.Join(os.Getenv("HOOKORDER_TOOLS"), name, "bin", "helm")
		if _, err := os.Stat(helm); err == nil && strings.HasPrefix(name, "helm-") {
			helms = append(helms, helm)
		}
	}
	if len(helms) == 0 {
		t.Skip("no Helm is installed: run `make test`")
	}
	return helms
}

func TestABinaryTellsWhatHelmWouldSay(t *testing.T) {
	for _, helm := range installedHelms(t) {
		read, _ := Command{Program: helm}.Abilities()
		if asked, err := (Command{Program: script(t, "exec "+helm+` "$@"`)}).Abilities(); err != nil || read != asked {
			t.Errorf("%s: read %+v, and it says %+v, %v", helm, read, asked, err)
		}
	}
}

func TestFindPassesOverHookorder(t *testing.T) {
	helm := script(t, "# not hookorder helm \nexec /opt/hookorder/helm-3/helm")
	t.Setenv("HELM_BIN", os.Args[0]) // a test is of this module too
	t.Setenv("PATH", filepath.Dir(script(t, `exec hookorder --fix early-database helm "$@"`))+":"+filepath.Dir(helm))
	if got, err := Find(); got != helm {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestTakeParameters(t *testing.T) {
	c, taken := Parse("", strings.Fields(`template --set a={1,2},hookorder.target=argocd,b=x\,hookorder.y=z --set-string hookorder.fix=f`)).TakeParameters("hookorder")
	if got := fmt.Sprint(c.Args(), taken); got != `[template --set=a={1,2},b=x\,hookorder.y=z] map[fix:f target:argocd]` {
		t.Error(got)
	}
}

func TestFlagsAreHelms(t *testing.T) {
	flagLine := regexp.MustCompile(`(?m)^  (?:-\w,|   ) --([\w-]+)( \S+)?  `)
	for _, helm := range installedHelms(t) {
		for _, verb := range []string{"install", "upgrade", "template", "uninstall", "rollback"} {
			cmd := exec.Command(helm, verb, "--help")
			cmd.Env = []string{"HOME=" + t.TempDir()}
			help, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			for _, flag := range flagLine.FindAllStringSubmatch(string(help), -1) {
				isSwitch := flag[2] == "" || strings.Contains(flag[2], "[=")
				if (isSwitch != slices.Contains(switches, flag[1]) || isSwitch == slices.Contains(valueFlags, flag[1])) && flag[1] != "server-side" {
					t.Errorf("%s %s: --%s%s", helm, verb, flag[1], flag[2])
				}
			}
		}
	}
}

func TestWhatIsADryRun(t *testing.T) {
	for flag, want := range map[string]bool{"--dry-run": true, "--dry-run=server": true, "--dry-run=": false, "--dry-run=none": false, "--dry-run=false": false} {
		if got := Parse("helm", []string{"install", flag}).DryRun(); got != want {
			t.Errorf("%s: got %t", flag, got)
		}
	}
}

func TestAPrintedCommandReachesTheSameCluster(t *testing.T) {
	t.Setenv("HELM_KUBECONTEXT", "prod eu")
	t.Setenv("KUBECONFIG", "inherited")
	c := Parse("helm", strings.Fields("install --kube-apiserver https://u:pw@api --kube-as-user ci --kube-as-group a --kube-as-group b --kube-token hunter2"))
	const helms = "-n demo --kube-context 'prod eu' --kube-apiserver https://u:xxxxx@api --kube-as-user ci --kube-as-group a --kube-as-group b --kube-token TOKEN"
	if got := c.Place("demo"); got != helms {
		t.Errorf("for Helm: got %s", got)
	}
	const kubectls = "-n demo --context 'prod eu' --server https://u:xxxxx@api --as ci --as-group a --as-group b --token TOKEN"
	if got := c.KubectlPlace("demo"); got != kubectls {
		t.Errorf("for kubectl: got %s", got)
	}
}

func TestWhatIsReadOnceReachesEachRun(t *testing.T) {
	source, sink, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	_, _ = sink.WriteString("piped")
	_ = sink.Close()
	program := script(t, `cat - "${2#--values=}"`)
	c, err := Parse(program, []string{"-f=-", fmt.Sprint("-f=/dev/fd/", source.Fd())}).Repeatable(strings.NewReader("typed, "))
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if out, err := c.Output(t.Context()); string(out) != "typed, piped" {
			t.Errorf("got %q and %v", out, err)
		}
	}
}

func TestAScriptTellsWhichClusterItChooses(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("KUBECONFIG", os.DevNull)
	own := filepath.Join(t.TempDir(), "own") // Helm 3.9 forgets the namespace if it cannot read this
	const config = "{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]}"
	if err := os.WriteFile(own, []byte("---\n"+config), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, helm := range installedHelms(t) {
		flags := " --kube-as-group a"
		if !strings.Contains(helm, "helm-3.9") { // which lacks the flag
			flags += " --kube-insecure-skip-tls-verify"
		}
		program := script(t, "HELM_DRIVER=configmap exec "+helm+" --kubeconfig "+own+` "$@"`)
		c := Parse(program, strings.Fields("install rel chart -n demo"+flags)).Probed(t.TempDir())
		got := c.Getenv("HELM_DRIVER") + " " + c.Place(c.Setting("namespace"))
		if got != "configmap -n demo --kubeconfig "+own+flags {
			t.Errorf("%s: got %s", helm, got)
		}
	}
}
