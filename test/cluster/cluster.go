// Package cluster runs a Kubernetes control plane on loopback for tests: the
// real etcd, API server and controller manager, with a stand-in for the kubelet or a real node.
package cluster

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

// Thrifty has the variables with which Go programs save CPU, of which the tests have too little: they collect
// less garbage, and keep no thread spinning for work.
var Thrifty = []string{"GOGC=400", "GOMAXPROCS=1"}

// A Cluster is a running control plane.
type Cluster struct {
	// Kubeconfig is the file of an admin whose writes are audited.
	Kubeconfig string
	// Client, Dynamic and Metadata are an admin whose writes are not.
	Client   kubernetes.Interface
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Kubelet is the stand-in, and nil on a real node.
	Kubelet *Kubelet

	bin, dir string
	env      []string // of each program
	config   *rest.Config
	stops    []func()
	audit    audit
}

// Start runs the programs in bin, with their files in dir and with some more variables.
func Start(bin, dir string, env []string) (*Cluster, error) {
	c, err := start(bin, dir, env, "127.0.0.1", "--endpoint-reconciler-type=none")
	if err == nil {
		c.startKubelet()
	}
	return c, err
}

// start runs the control plane, with the API server on an address and given one more flag.
func start(bin, dir string, env []string, address, flag string) (_ *Cluster, err error) {
	c := &Cluster{bin: bin, dir: dir, env: env, Kubeconfig: filepath.Join(dir, "installer.kubeconfig")}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	etcd, peer, server := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], "https://"+net.JoinHostPort(address, ports[2])
	if err := c.writeCredentials(server); err != nil {
		return nil, err
	}
	err = errors.Join(
		c.run("etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
			"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer),
		c.run("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir=.", "--secure-port="+ports[2],
			"--bind-address="+address, "--advertise-address="+address, flag,
			"--service-cluster-ip-range=10.96.0.0/16", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
			"--service-account-issuer="+server, "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
			"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
			"--audit-policy-file=audit.yaml", "--audit-log-path="+auditLog, "--audit-log-maxsize=10000"),
		c.await("kube-apiserver", c.connect),
	)
	if err != nil {
		return nil, err
	}
	err = errors.Join(
		c.run("kube-controller-manager", "--kubeconfig=system.kubeconfig", "--secure-port=0", "--leader-elect=false",
			"--service-account-private-key-file=accounts.key", "--root-ca-file=apiserver.crt", "--kube-api-qps=500", "--kube-api-burst=500"),
		c.await("kube-controller-manager", func(ctx context.Context) error {
			_, err := c.Client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
			return err
		}),
	)
	if err != nil {
		return nil, err
	}
	c.startSecretsController()
	return c, nil
}

// Stop ends every process.
func (c *Cluster) Stop() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

// As returns a client that acts as a ServiceAccount.
func (c *Cluster) As(namespace, account string) kubernetes.Interface {
	config := rest.CopyConfig(c.config)
	config.Impersonate.UserName = "system:serviceaccount:" + namespace + ":" + account
	return kubernetes.NewForConfigOrDie(config)
}

func (c *Cluster) writeCredentials(server string) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	errs, tokens := []error{}, ""
	for _, user := range []string{"installer", "system"} {
		token := rand.Text()
		tokens += fmt.Sprintf("%s,%s,%[2]s,system:masters\n", token, user)
		errs = append(errs, clientcmd.WriteToFile(clientapi.Config{
			Clusters:       map[string]*clientapi.Cluster{"test": {Server: server, CertificateAuthority: filepath.Join(c.dir, "apiserver.crt")}},
			AuthInfos:      map[string]*clientapi.AuthInfo{"test": {Token: token}},
			Contexts:       map[string]*clientapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
			CurrentContext: "test",
		}, filepath.Join(c.dir, user+".kubeconfig")))
	}
	for name, data := range map[string][]byte{
		"accounts.key": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		"tokens.csv":   []byte(tokens),
		"audit.yaml":   []byte(auditPolicy),
	} {
		errs = append(errs, os.WriteFile(filepath.Join(c.dir, name), data, 0o600))
	}
	return errors.Join(errs...)
}

func (c *Cluster) connect(ctx context.Context) (err error) {
	if c.config, err = clientcmd.BuildConfigFromFlags("", filepath.Join(c.dir, "system.kubeconfig")); err != nil {
		return err
	}
	c.config.QPS, c.config.WarningHandler = -1, rest.NoWarnings{}
	if c.Client, err = kubernetes.NewForConfig(c.config); err != nil {
		return err
	}
	c.Dynamic, c.Metadata = dynamic.NewForConfigOrDie(c.config), metadata.NewForConfigOrDie(c.config)
	return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
}

// run starts a program under a shell that kills it when its stdin closes, so
// that not even a panic of the tests leaves it running.
func (c *Cluster) run(program string, args ...string) error {
	return c.start(program, filepath.Join(c.bin, program), append(os.Environ(), c.env...), args...)
}

// start is run for any program, with its environment if that is not nil.
func (c *Cluster) start(name, program string, env []string, args ...string) error {
	log, err := os.Create(filepath.Join(c.dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command("sh", append([]string{"-c", `"$@" & read -r _; kill -9 $!; wait`, "sh", program}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.dir, env, log, log
	leash, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	c.stops = append(c.stops, func() { _, _ = leash.Close(), cmd.Wait() })
	return cmd.Start()
}

func (c *Cluster) await(program string, ready func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		last = ready(ctx)
		return last == nil, nil
	})
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, program+".log"))
		return fmt.Errorf("%s did not start: %w\n%s", program, last, log[max(0, len(log)-4000):])
	}
	return nil
}

func freePorts(n int) ([]string, error) {
	ports := make([]string, n)
	for i := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
