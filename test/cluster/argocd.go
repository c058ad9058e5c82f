package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// argoSetup is what Argo CD needs in the cluster, with %[1]s for its namespace.
const argoSetup = `
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: %[1]s, labels: {app.kubernetes.io/part-of: argocd}}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: %[1]s, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: for-tests}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: %[1]s}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

// StartArgoCD runs Redis, a repo server and an application controller for the
// Applications of a namespace, and a plugin's server if its folder is not "".
// The CRDs must exist. env has the repo server's PATH and any other settings.
//
// The controller listens on every address, so this refuses to run beside any
// network but loopback.
func (c *Cluster) StartArgoCD(bin, namespace, plugin string, env ...string) error {
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		return errors.Join(err, errors.New("this is no network namespace with only loopback"))
	}
	kubeconfig, home := "KUBECONFIG="+filepath.Join(c.dir, "system.kubeconfig"), filepath.Join(c.dir, namespace)
	apply := exec.Command(filepath.Join(c.bin, "kubectl"), "apply", "--filename=-")
	apply.Env, apply.Stdin = []string{kubeconfig, "HOME=" + home}, strings.NewReader(fmt.Sprintf(argoSetup, namespace))
	if out, err := apply.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	ports, err := freePorts(4)
	if err = errors.Join(err, os.MkdirAll(filepath.Join(home, "plugins"), 0o700)); err != nil {
		return err
	}
	env = append(slices.Concat(c.env, env), kubeconfig, "HOME="+home, "TMPDIR="+home,
		"ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false", "ARGOCD_SYNC_WAVE_DELAY=1",
		"ARGOCD_CLUSTER_CACHE_BATCH_EVENTS_PROCESSING=false", // a cache that lags makes the controller lose track of hooks
		"ARGOCD_ASK_PASS_SOCK="+home+"/ask.sock", "ARGOCD_PLUGINSOCKFILEPATH="+home+"/plugins", "ARGOCD_CMP_WORKDIR="+home)
	start := func(name string, args ...string) error {
		return c.start(namespace+"-"+name, filepath.Join(bin, "argocd"), append(slices.Clip(env), "ARGOCD_BINARY_NAME=argocd-"+name), args...)
	}
	redis, repoServer := "--redis=127.0.0.1:"+ports[0], "127.0.0.1:"+ports[1]
	if plugin != "" {
		err = start("cmp-server", "--config-dir-path="+plugin)
	}
	return errors.Join(err,
		c.start(namespace+"-redis", filepath.Join(bin, "redis-server"), nil, "--bind", "127.0.0.1", "--port", ports[0], "--save", ""),
		start("repo-server", redis, "--address=127.0.0.1", "--port="+ports[1], "--metrics-address=127.0.0.1", "--metrics-port="+ports[2], "--disable-tls"),
		c.await(namespace+"-repo-server", func(context.Context) error {
			conn, err := net.Dial("tcp", repoServer)
			if err != nil {
				return err
			}
			return conn.Close()
		}),
		start("application-controller", redis, "--namespace="+namespace, "--repo-server="+repoServer, "--repo-server-plaintext", "--metrics-port="+ports[3]),
	)
}

// ArgoCDLog returns the messages of a namespace's controller about one Application.
func (c *Cluster) ArgoCDLog(namespace, application string) ([]string, error) {
	log, err := os.ReadFile(filepath.Join(c.dir, namespace+"-application-controller.log"))
	var messages []string
	for line := range bytes.Lines(log) {
		var entry struct{ Application, Msg string }
		if json.Unmarshal(line, &entry) == nil && entry.Application == application {
			messages = append(messages, entry.Msg)
		}
	}
	return messages, err
}
