package helm

import (
	"net/url"
	"os"
	"slices"
	"strings"
)

// A clusterSetting is one of those that choose the cluster and the user.
type clusterSetting struct{ flag, variable, kubectlFlag string }

var clusterSettings = []clusterSetting{
	{"kubeconfig", "KUBECONFIG", "kubeconfig"},
	{"kube-context", "HELM_KUBECONTEXT", "context"},
	{"kube-apiserver", "HELM_KUBEAPISERVER", "server"},
	{"kube-as-user", "HELM_KUBEASUSER", "as"},
	{"kube-as-group", "HELM_KUBEASGROUPS", "as-group"},
	{"kube-ca-file", "HELM_KUBECAFILE", "certificate-authority"},
	{"kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME", "tls-server-name"},
	{"kube-token", "HELM_KUBETOKEN", "token"},
	{"kube-insecure-skip-tls-verify", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "insecure-skip-tls-verify"},
}

// ClusterFlags lists the flags that choose the cluster and the user.
func ClusterFlags() []string {
	flags := make([]string, len(clusterSettings))
	for i, s := range clusterSettings {
		flags[i] = s.flag
	}
	return flags
}

// Getenv returns a variable as Helm sees it.
func (c Command) Getenv(variable string) string {
	value := os.Getenv(variable)
	if c.seen != nil {
		value = c.seen[variable]
	}
	for _, entry := range c.Env {
		if ours, ok := strings.CutPrefix(entry, variable+"="); ok {
			value = ours
		}
	}
	return value
}

// Setting returns the value that Helm has for --namespace or one of [ClusterFlags], from the flag or else from its variable.
func (c Command) Setting(flag string) string {
	if len(c.Values(flag)) > 0 && c.seen == nil {
		return c.Value(flag)
	}
	for _, s := range clusterSettings {
		if s.flag == flag {
			return c.Getenv(s.variable)
		}
	}
	return c.Getenv("HELM_NAMESPACE")
}

// Groups returns those that Helm impersonates.
func (c Command) Groups() []string {
	if stated := c.Values("kube-as-group"); stated != nil && c.seen == nil {
		return stated
	}
	groups := strings.FieldsFunc(c.Setting("kube-as-group"), func(r rune) bool { return r == ',' })
	return slices.Compact(slices.Sorted(slices.Values(groups))) // Helm tells a plugin each one twice
}

// Place returns the flags with which a user's next command of Helm or hookorder reaches the same cluster and a namespace.
func (c Command) Place(namespace string) string {
	return c.place(namespace, func(s clusterSetting) string { return s.flag })
}

// Typed returns a command for the user to run on a release, such as `helm uninstall shop -n shop`.
func (c Command) Typed(namespace, release, words string, more ...string) string {
	return "`" + strings.Join(slices.Concat([]string{words, release}, more, []string{c.Place(namespace)}), " ") + "`"
}

// KubectlPlace is [Command.Place] for kubectl.
func (c Command) KubectlPlace(namespace string) string {
	return c.place(namespace, func(s clusterSetting) string { return s.kubectlFlag })
}

func (c Command) place(namespace string, nameOf func(clusterSetting) string) string {
	words := []string{"-n", Quote(namespace)}
	for _, s := range clusterSettings {
		flag, value := "--"+nameOf(s), c.Setting(s.flag)
		_, piped := c.Held(value)
		switch {
		case value == "":
		case s.flag == "kubeconfig" && value == os.Getenv(s.variable): // every program reads that
		case piped:
			words = append(words, flag, "FILE")
		case s.flag == "kube-token" && value == os.Getenv(s.variable):
			words = append(words, flag, `"$`+s.variable+`"`)
		case s.flag == "kube-token":
			words = append(words, flag, "TOKEN")
		case s.flag == "kube-as-group":
			for _, group := range c.Groups() {
				words = append(words, flag, Quote(group))
			}
		case s.flag == "kube-insecure-skip-tls-verify":
			if value != "false" {
				words = append(words, flag)
			}
		default:
			words = append(words, flag, Quote(Redacted(value)))
		}
	}
	return strings.Join(words, " ")
}

// Redacted returns a URL without its password, and any other text as it is.
func Redacted(text string) string {
	if address, err := url.Parse(text); err == nil && address.User != nil {
		return address.Redacted()
	}
	return text
}

// Quote returns a word as a shell must be given it.
func Quote(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@=,") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
