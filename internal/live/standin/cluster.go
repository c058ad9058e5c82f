package standin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as in Helm
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/hookorder/hookorder/internal/host/helm"
)

// An object is a Kubernetes object as the API server has it.
type object = unstructured.Unstructured

// requestTimeout bounds each request.
const requestTimeout = 30 * time.Second

// A cluster is the one that Helm reaches, as the same user.
type cluster struct {
	config  clientcmd.ClientConfig
	connect func() (*rest.RESTClient, error)

	mutex  sync.Mutex
	served map[schema.GroupVersionKind]metav1.APIResource
}

var silenceClient = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// newCluster reads Helm's flags and variables. It connects only on demand.
func newCluster(command helm.Command) *cluster {
	silenceClient()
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

	c := &cluster{config: clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &o), served: map[schema.GroupVersionKind]metav1.APIResource{}}
	c.connect = sync.OnceValues(func() (*rest.RESTClient, error) {
		config, err := c.config.ClientConfig()
		if err != nil {
			return nil, err
		}
		config.QPS, config.Timeout, config.UserAgent, config.WarningHandler = -1, requestTimeout, "hookorder", rest.NoWarnings{}
		return rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	})
	return c
}

// namespace returns the release's namespace, as Helm works it out.
func (c *cluster) namespace() string {
	namespace, _, _ := c.config.Namespace()
	return cmp.Or(namespace, metav1.NamespaceDefault)
}

var errNotServed = errors.New("the cluster does not serve that kind")

// resource returns the client for a kind in a namespace, which does not matter for a cluster-wide kind.
func (c *cluster) resource(ctx context.Context, apiVersion, kind, namespace string) (dynamic.ResourceInterface, error) {
	client, err := c.connect()
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	gvk := schema.FromAPIVersionAndKind(apiVersion, kind)
	if _, known := c.served[gvk]; !known {
		if err := c.discover(ctx, client, gvk.GroupVersion()); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	served, ok := c.served[gvk]
	if !ok {
		return nil, fmt.Errorf("%s of %s: %w", kind, apiVersion, errNotServed)
	} else if !served.Namespaced {
		namespace = ""
	}
	return dynamic.New(client).Resource(gvk.GroupVersion().WithResource(served.Name)).Namespace(namespace), nil
}

// discover reads one API group. client-go's discovery would link all of k8s.io/api, and slow every start.
func (c *cluster) discover(ctx context.Context, client *rest.RESTClient, version schema.GroupVersion) error {
	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	var list metav1.APIResourceList
	data, err := client.Get().AbsPath(path.Join(root, version.String())).SetHeader("Accept", "application/json").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	for _, resource := range list.APIResources {
		if !strings.Contains(resource.Name, "/") {
			c.served[version.WithKind(resource.Kind)] = resource
		}
	}
	return err
}

// get returns an object, or nil if it is absent.
func (c *cluster) get(ctx context.Context, apiVersion, kind, namespace, name string) (*object, error) {
	client, err := c.resource(ctx, apiVersion, kind, namespace)
	if err == nil {
		var live *object
		if live, err = client.Get(ctx, name, metav1.GetOptions{}); err == nil {
			return live, nil
		}
	}
	if apierrors.IsNotFound(err) || errors.Is(err, errNotServed) {
		return nil, nil
	}
	return nil, err
}

// live returns what the cluster has under an object's name, or nil.
func (c *cluster) live(ctx context.Context, o *object) (*object, error) {
	return c.get(ctx, o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName())
}

func (c *cluster) clientFor(ctx context.Context, o *object) (dynamic.ResourceInterface, error) {
	return c.resource(ctx, o.GetAPIVersion(), o.GetKind(), o.GetNamespace())
}

// fieldManager is Helm's. Under any other name, or by any other verb than apply,
// our fields would conflict with Helm's at a later upgrade.
const fieldManager = "helm"

// apply writes an object if its resourceVersion is still the given one.
// With copies.OnlyIfAbsent, it only creates.
func (c *cluster) apply(ctx context.Context, o *object, version string) (*object, error) {
	client, err := c.clientFor(ctx, o)
	if err != nil {
		return nil, err
	}
	o = o.DeepCopy()
	o.SetResourceVersion(version)
	return client.Apply(ctx, o.GetName(), o, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
}

// delete removes that very object, and no later one of its name.
func (c *cluster) delete(ctx context.Context, live *object) error {
	client, err := c.clientFor(ctx, live)
	if err == nil {
		err = client.Delete(ctx, live.GetName(), metav1.DeleteOptions{
			Preconditions: metav1.NewUIDPreconditions(string(live.GetUID())), PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	}
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}
