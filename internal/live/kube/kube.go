// Package kube reaches the cluster that Helm reaches, as the same user. It is the
// only importer of client-go. Reading and writing are two types, so that a
// function's parameters show whether it can change anything.
package kube

import (
	"cmp"
	"net/http"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as in Helm
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/hookorder/hookorder/internal/host/helm"
)

// A Cluster is the way to one API server. It connects only on demand.
type Cluster struct {
	// Namespace is the release's, as Helm works it out.
	Namespace string
	reader    *Reader
}

// Reader returns the half that reads.
func (c *Cluster) Reader() *Reader { return c.reader }

// Writer returns the half that writes. Only the journal calls it.
func (c *Cluster) Writer() *Writer { return &Writer{reader: c.reader} }

var silenceClient = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Connect reads Helm's flags and variables.
func Connect(command helm.Command) *Cluster {
	silenceClient()
	config := clientConfig(command)
	namespace, _, _ := config.Namespace()
	return newCluster(cmp.Or(namespace, metav1.NamespaceDefault), config.ClientConfig)
}

func clientConfig(command helm.Command) clientcmd.ClientConfig {
	o := &clientcmd.ConfigOverrides{ClusterDefaults: clientcmd.ClusterDefaults}
	o.CurrentContext = command.Setting("kube-context")
	o.Context.Namespace = command.Setting("namespace")
	o.AuthInfo.Token = command.Setting("kube-token")
	o.AuthInfo.Impersonate = command.Setting("kube-as-user")
	o.AuthInfo.ImpersonateGroups = command.Groups()
	o.ClusterInfo.Server = command.Setting("kube-apiserver")
	o.ClusterInfo.CertificateAuthority = command.Setting("kube-ca-file")
	o.ClusterInfo.TLSServerName = command.Setting("kube-tls-server-name")
	o.ClusterInfo.InsecureSkipTLSVerify, _ = strconv.ParseBool(command.Setting("kube-insecure-skip-tls-verify"))
	if content, piped := command.Held(command.Value("kubeconfig")); piped {
		if config, err := clientcmd.Load(content); err == nil { // else Helm says what is wrong with it
			return clientcmd.NewDefaultClientConfig(*config, o)
		}
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loadingRules(command), o)
}

func loadingRules(command helm.Command) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.DefaultClientConfig = &clientcmd.DefaultClientConfig
	switch files := command.Setting("kubeconfig"); files {
	case "":
		rules.Precedence = []string{clientcmd.RecommendedHomeFile}
	case command.Value("kubeconfig"):
		rules.ExplicitPath = files
	default:
		rules.Precedence = filepath.SplitList(files)
	}
	return rules
}

// Over returns a cluster whose requests go to a transport, and to no network.
func Over(transport http.RoundTripper, namespace string) *Cluster {
	silenceClient()
	return newCluster(namespace, func() (*rest.Config, error) { return &rest.Config{Host: "http://localhost", Transport: transport}, nil })
}

func newCluster(namespace string, configure func() (*rest.Config, error)) *Cluster {
	return &Cluster{namespace, &Reader{groups: map[string]map[string]Resource{}, connect: sync.OnceValues(func() (*rest.RESTClient, error) {
		config, err := configure()
		if err != nil {
			return nil, err
		}
		config.QPS, config.UserAgent, config.WarningHandler = -1, "hookorder", rest.NoWarnings{}
		return rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	})}}
}
