// Package kube reaches the cluster that Helm reaches, as the same user. It is the
// only importer of client-go. Reading and writing are two types, so that a
// function's parameters show whether it can change anything.
package kube

import (
	"cmp"
	"net/http"
	"os"
	"strconv"
	"strings"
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
	api       *api
}

// Reader returns the half that reads.
func (c *Cluster) Reader() *Reader { return &Reader{c.api} }

// Writer returns the half that writes. Only the journal calls it.
func (c *Cluster) Writer() *Writer { return &Writer{c.api} }

var silenceClient = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Connect reads Helm's flags and variables.
func Connect(command helm.Command) *Cluster {
	setting := func(flag, variable string) string {
		if len(command.Values(flag)) > 0 {
			return command.Value(flag)
		}
		return os.Getenv(variable)
	}
	var o clientcmd.ConfigOverrides
	o.ClusterDefaults = clientcmd.ClusterDefaults
	o.CurrentContext, o.Context.Namespace = setting("kube-context", "HELM_KUBECONTEXT"), setting("namespace", "HELM_NAMESPACE")
	o.AuthInfo.Token, o.AuthInfo.Impersonate = setting("kube-token", "HELM_KUBETOKEN"), setting("kube-as-user", "HELM_KUBEASUSER")
	if o.AuthInfo.ImpersonateGroups = command.Values("kube-as-group"); o.AuthInfo.ImpersonateGroups == nil {
		o.AuthInfo.ImpersonateGroups = strings.FieldsFunc(os.Getenv("HELM_KUBEASGROUPS"), func(r rune) bool { return r == ',' })
	}
	o.ClusterInfo.Server, o.ClusterInfo.CertificateAuthority = setting("kube-apiserver", "HELM_KUBEAPISERVER"), setting("kube-ca-file", "HELM_KUBECAFILE")
	o.ClusterInfo.TLSServerName = setting("kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME")
	o.ClusterInfo.InsecureSkipTLSVerify, _ = strconv.ParseBool(setting("kube-insecure-skip-tls-verify", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY"))
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.DefaultClientConfig, rules.ExplicitPath = &clientcmd.DefaultClientConfig, command.Value("kubeconfig")

	silenceClient()
	config := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &o)
	namespace, _, _ := config.Namespace()
	return newCluster(cmp.Or(namespace, metav1.NamespaceDefault), config.ClientConfig)
}

// Over returns a cluster whose requests go to a transport, and to no network.
func Over(transport http.RoundTripper, namespace string) *Cluster {
	silenceClient()
	return newCluster(namespace, func() (*rest.Config, error) { return &rest.Config{Host: "http://localhost", Transport: transport}, nil })
}

func newCluster(namespace string, configure func() (*rest.Config, error)) *Cluster {
	return &Cluster{namespace, &api{groups: map[string]map[string]resource{}, connect: sync.OnceValues(func() (*rest.RESTClient, error) {
		config, err := configure()
		if err != nil {
			return nil, err
		}
		config.QPS, config.UserAgent, config.WarningHandler = -1, "hookorder", rest.NoWarnings{}
		return rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	})}}
}
