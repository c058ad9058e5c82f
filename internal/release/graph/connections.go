package graph

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Connection is a Service of the release that a pod is told to connect to.
type Connection struct {
	Services []*Node       // of that name; there is at least one
	Field    manifest.Path // of the pod
	Via      *Node         // the Secret or ConfigMap that holds the host, or nil
}

// Connections returns the Services whose names stand as hosts in a workload's
// commands and variables, or in the Secrets and ConfigMaps that it reads.
func (g *Graph) Connections(n *Node) []Connection {
	var connections []Connection
	seen := map[*Node]bool{}
	add := func(found [][]*Node, field manifest.Path, via *Node) {
		for _, services := range found {
			if !seen[services[0]] {
				connections, seen[services[0]] = append(connections, Connection{services, field, via}), true
			}
		}
	}
	for s := range n.Settings("initContainers", "containers") {
		add(g.servicesIn(s.Text, n), s.Field, nil)
	}
	for _, ref := range n.Refs {
		for _, source := range ref.To.Nodes {
			if ref.Relation == Uses && (source.Is(Secret) || source.Is(ConfigMap)) {
				add(g.servicesBehind(ref, source), ref.Field, source)
			}
		}
	}
	return connections
}

// A config is what has been read from a Secret or ConfigMap.
type config struct {
	data     map[string]string
	services [][]*Node // that all of it names
}

// servicesBehind returns the Services named in what a reference reads from a Secret or ConfigMap.
func (g *Graph) servicesBehind(ref Ref, source *Node) [][]*Node {
	c, known := g.configs[source]
	if !known {
		c.data = source.Data()
		for _, key := range slices.Sorted(maps.Keys(c.data)) {
			c.services = append(c.services, g.servicesIn(key+"="+c.data[key], source)...)
		}
		g.configs[source] = c
	}
	keys := ref.DataKeys()
	if len(keys) == 0 {
		return c.services
	}
	const belowVariable = 3 // valueFrom.secretKeyRef.name
	variable := ref.From.Get(ref.Field[:max(0, len(ref.Field)-belowVariable)]...).Get("name").Text()
	var services [][]*Node
	for _, key := range keys {
		services = append(services, g.servicesIn(variable+"="+c.data[key]+"\n"+key+"="+c.data[key], source)...)
	}
	return services
}

func (g *Graph) servicesIn(text string, within *Node) [][]*Node {
	var found [][]*Node
	certificate := sync.OnceValue(func() bool { return requestsCertificate(text) })
	for at, word := range Words(text) {
		services := g.Find(serviceKey(strings.TrimSuffix(word, "."), within.Key.Namespace))
		if len(services) > 0 && inHostPosition(text, at, word, certificate()) {
			found = append(found, services)
		}
	}
	return found
}

// certificateWords are in a request for a certificate, as cfssl, OpenSSL, cert-manager, keytool, step and CockroachDB take it.
var certificateWords = []string{
	`"cn"`, "/cn=", "gencert", "subjectaltname", "alt_names", "dnsnames", "san=dns", "--san", "cert create-node",
}

func requestsCertificate(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(certificateWords, func(word string) bool { return strings.Contains(text, word) })
}

// serviceKey reads NAME, NAME.NAMESPACE, or [POD.]NAME.NAMESPACE.svc and a cluster domain.
func serviceKey(host, namespace string) Key {
	k := Key{Type: Service, Namespace: namespace, Name: host}
	if !strings.Contains(host, ".") {
		return k
	}
	labels := strings.Split(host, ".")
	if i := slices.Index(labels, "svc"); i >= 2 {
		labels = labels[i-2 : i]
	}
	if len(labels) == 2 {
		k.Name, k.Namespace = labels[0], labels[1]
	}
	return k
}

// inHostPosition tells a host from a database, a user or a Secret of the same name.
// The request for a certificate lists hosts too, so there only a sign of a connection counts.
func inHostPosition(text string, at int, word string, certificate bool) bool {
	const nearby = 80
	before, after := text[max(0, at-nearby):at], text[at+len(word):]
	if strings.HasSuffix(before, "://") {
		authority := after[:strings.IndexAny(after+"/", "/ \n")]
		return !strings.Contains(authority, "@")
	}
	hasPort := len(after) > 1 && after[0] == ':' && '0' <= after[1] && after[1] <= '9'
	if hasPort || strings.HasSuffix(before, "@") || (strings.Contains(word, ".svc") && !certificate) {
		return true
	}
	// What is left is a bare name after a variable, a flag or a command.
	lead := strings.ToLower(strings.TrimRight(before, `=: "'`))
	last := lead[strings.LastIndexAny(lead, " ;&?\n\"'")+1:]
	if certificate && (last == "hosts" || strings.HasSuffix(last, "-hostname")) {
		return false
	}
	if strings.HasPrefix(last, "-") && strings.Contains(" "+lead, " nc -") {
		return true
	}
	if (after == "" || after[0] == '\n') && strings.HasSuffix(before, "=") && namesDatabase(last) {
		return true
	}
	return slices.Contains([]string{"-h", "nc", "nslookup", "dig", "ping"}, last) || slices.ContainsFunc(
		[]string{"host", "hosts", "hostname", "addr", "address", "server", "servers", "endpoint", "url", "uri", "seeds", "brokers"},
		func(suffix string) bool { return strings.HasSuffix(last, suffix) })
}

// notHosts end the names of variables that say something else of a database than where it is.
var notHosts = strings.Fields("database name user username password pass secret type kind driver engine dialect schema vendor client adapter backend provider connection protocol scheme")

// namesDatabase reports whether a variable, in lower case, may say where a database is: ledger_db_mysql does, db_user and postgres_db do not.
func namesDatabase(variable string) bool {
	parts := strings.FieldsFunc(variable, func(r rune) bool { return r == '_' || r == '-' || r == '.' })
	at := slices.IndexFunc(parts, func(part string) bool { return part == "db" || part == "database" })
	if at > 0 && at == len(parts)-1 && slices.Contains([]string{"postgres", "postgresql", "pg", "mysql", "mariadb", "mongodb"}, parts[at-1]) {
		return false
	}
	return at >= 0 && !slices.Contains(notHosts, parts[len(parts)-1])
}
