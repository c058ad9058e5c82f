package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// Image is the one that the node starts with: BusyBox. A name that starts with localhost/ is never asked of a public registry.
	Image = "localhost/box:1"
	// gateway is the bridge, in the node's own network namespace.
	gateway = "10.88.0.1"
	nodeDir = "/run/node"
	socket  = nodeDir + "/containerd.sock"
)

// nodeFiles returns the configuration of the node's programs.
func nodeFiles(programs, kubeconfig string) map[string]string {
	return map[string]string{
		"cni/pods.conflist": `{"cniVersion": "0.4.0", "name": "pods", "plugins": [
			{"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.88.0.0/16"}}]}`,
		"containerd.toml": fmt.Sprintf(`version = 2
			root = "%[1]s/root"
			state = "%[1]s/state"
			grpc.address = %[2]q
			plugins."io.containerd.internal.v1.opt".path = "%[1]s/opt"
			[plugins."io.containerd.grpc.v1.cri"]
			sandbox_image = %[3]q
			cni = {bin_dir = "%[4]s/root/usr/lib/cni", conf_dir = "%[1]s/cni"}
			disable_apparmor = true
			disable_cgroup = true
			disable_hugetlb_controller = true
			restrict_oom_score_adj = true`, nodeDir, socket, Image, programs),
		"kubelet.yaml": "---\n" + `{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, containerRuntimeEndpoint: "unix://` + socket + `",
			address: 127.0.0.1, authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}, authorization: {mode: AlwaysAllow},
			featureGates: {KubeletInUserNamespace: true}, cgroupsPerQOS: false, enforceNodeAllocatable: [], failSwapOn: false, makeIPTablesUtilChains: false,
			localStorageCapacityIsolation: false, evictionHard: {memory.available: "0%"}, imageGCHighThresholdPercent: 100, maxPods: 250,
			resolvConf: "", clusterDNS: [` + gateway + `], clusterDomain: cluster.local}`,
		"Corefile": fmt.Sprintf("cluster.local {\nbind %s\nkubernetes {\nkubeconfig %s test\nttl 1\n}\n}\n", gateway, kubeconfig),
	}
}

// StartNode runs a control plane with a real node: the scheduler, the kubelet, containerd, kube-proxy and CoreDNS. The
// process must have been started under [Isolate]. Containers have no resource limits there, so none is killed for its memory.
func StartNode(bin, programs, dir string, env []string) (_ *Cluster, err error) {
	if os.Getpid() != 1 {
		return nil, errors.New("a node runs only in namespaces of its own")
	} else if err := furnish(); err != nil {
		return nil, err
	}
	c, err := start(bin, dir, env, gateway, "--kubelet-preferred-address-types=Hostname")
	if err != nil {
		return nil, err
	}
	kubeconfig, root := filepath.Join(dir, "system.kubeconfig"), programs+"/root"
	errs := []error{os.MkdirAll(nodeDir+"/cni", 0o700)}
	for name, text := range nodeFiles(programs, kubeconfig) {
		errs = append(errs, os.WriteFile(filepath.Join(nodeDir, name), bytes.ReplaceAll([]byte(text), []byte("\t"), []byte(" ")), 0o600))
	}
	libraries, _ := filepath.Glob(root + "/usr/lib/*-linux-*")
	env = append(slices.Clip(env), "PATH="+root+"/usr/bin:"+root+"/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin")
	run := func(folder, name string, args ...string) error {
		return c.start(name, filepath.Join(folder, name), env, args...)
	}
	errs = append(errs,
		run(root+"/usr/bin", "containerd", "--config", nodeDir+"/containerd.toml"),
		importImage(root),
		run(programs+"/bin", "kubelet", "--config="+nodeDir+"/kubelet.yaml", "--kubeconfig="+kubeconfig, "--root-dir="+nodeDir+"/kubelet",
			"--cert-dir="+nodeDir+"/pki", "--hostname-override=localhost", "--node-ip="+gateway),
		run(bin, "kube-scheduler", "--kubeconfig="+kubeconfig, "--secure-port=0", "--leader-elect=false"),
		run(programs+"/bin", "coredns", "-conf", nodeDir+"/Corefile"),
		c.start("kube-proxy", programs+"/bin/kube-proxy", append(env, "LD_LIBRARY_PATH="+append(libraries, "")[0]), "--kubeconfig="+kubeconfig,
			"--hostname-override=localhost", "--proxy-mode=nftables", "--masquerade-all", "--conntrack-max-per-core=0", "--conntrack-min=0",
			"--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0"),
	)
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, c.await("kubelet", func(ctx context.Context) error {
		node, err := c.Client.CoreV1().Nodes().Patch(ctx, "localhost", types.MergePatchType, []byte(`{"spec": {"taints": null}}`), metav1.PatchOptions{})
		if err == nil && !slices.ContainsFunc(node.Status.Conditions, func(c core.NodeCondition) bool { return c.Type == core.NodeReady && c.Status == core.ConditionTrue }) {
			err = errors.New("the node is not ready")
		}
		return err
	})
}

func importImage(root string) error {
	archive, err := imageArchive(root)
	if err != nil {
		return err
	}
	return Import(filepath.Dir(root), bytes.NewReader(archive))
}

// Import gives the node, whose programs are in a folder, an image in the form that `docker save` writes.
func Import(programs string, archive io.Reader) error {
	cmd := exec.Command(programs+"/root/usr/bin/ctr", "--address", socket, "--connect-timeout", "2m", "--namespace", "k8s.io", "images", "import", "-")
	cmd.Stdin = archive
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("importing an image: %w: %s", err, out)
	}
	return nil
}
