package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/timeline"
)

var lateService = Rule{
	Name:      "late-service",
	Severity:  Warning,
	Summary:   "A pre-install pod connects to a database that the release creates later.",
	aboutHelm: true,
	run: func(p *pass) {
		stores := stores{pass: p, known: map[*graph.Node]bool{}}
		for _, pod := range p.HooksAt(hooks.PreInstall) {
			if p.Outlives(pod) { // nobody waits for it, so it can wait for the database
				continue
			}
			reported := map[*graph.Node]bool{}
			for s := range settings(pod, "initContainers", "containers") {
				for at, word := range words(s.text) {
					services := p.Find(serviceKey(word, pod.Key.Namespace))
					if len(services) == 0 || reported[services[0]] || !inHostPosition(s.text, at, word) ||
						p.Provider(services, pod, timeline.Phase(hooks.PreInstall)) != nil || !stores.has(services[0]) {
						continue
					}
					reported[services[0]] = true
					p.report(Finding{
						Object: pod, Field: s.field, other: services[0],
						Message: fmt.Sprintf("runs at pre-install and connects to %s (%s), which Helm creates only later: a first install will fail or time out.",
							services[0], s.field),
						Fix: "run it at post-install,pre-upgrade, or install the database as a release of its own",
					})
				}
			}
		}
	},
}

// serviceKey reads NAME, NAME.NAMESPACE, or [POD.]NAME.NAMESPACE.svc and a cluster domain.
func serviceKey(host, namespace string) graph.Key {
	k := graph.Key{Type: graph.Service, Namespace: namespace, Name: host}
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
func inHostPosition(text string, at int, word string) bool {
	const nearby = 80
	before, after := text[max(0, at-nearby):at], text[at+len(word):]
	if strings.HasSuffix(before, "://") {
		authority := after[:strings.IndexAny(after+"/", "/ \n")]
		return !strings.Contains(authority, "@")
	}
	hasPort := len(after) > 1 && after[0] == ':' && '0' <= after[1] && after[1] <= '9'
	if hasPort || strings.HasSuffix(before, "@") || strings.Contains(word, ".svc") {
		return true
	}
	// What is left is a bare name after a variable, a flag or a command.
	lead := strings.ToLower(strings.TrimRight(before, `=: "'`))
	last := lead[strings.LastIndexAny(lead, " ;&?\n\"'")+1:]
	if strings.HasPrefix(last, "-") && strings.Contains(" "+lead, " nc -") {
		return true
	}
	return slices.Contains([]string{"-h", "nc", "nslookup", "dig", "ping"}, last) || slices.ContainsFunc(
		[]string{"host", "hosts", "hostname", "addr", "address", "server", "servers", "endpoint", "url", "uri", "seeds", "brokers"},
		func(suffix string) bool { return strings.HasSuffix(last, suffix) })
}

// databasePorts are the usual ports of databases, caches and brokers.
var databasePorts = []string{
	"1433", "1521", "2181", "2379", "3306", "4222", "5432", "5672", "5984", "6379", "7687",
	"8123", "9042", "9092", "9200", "11211", "26257", "26379", "27017",
}

// stores tells which Services front something that holds state.
type stores struct {
	*pass
	known map[*graph.Node]bool
	sets  map[[2]string][]*graph.Node // StatefulSets by each label of their pods
}

func (s *stores) has(service *graph.Node) bool {
	is, ok := s.known[service]
	if !ok {
		is = s.selectsStatefulSet(service) || hasDatabasePort(service)
		s.known[service] = is
	}
	return is
}

func hasDatabasePort(service *graph.Node) bool {
	for _, port := range service.Get("spec", "ports").Items() {
		if slices.Contains(databasePorts, port.Get("port").Text()) || slices.Contains(databasePorts, port.Get("targetPort").Text()) {
			return true
		}
	}
	return false
}

func (s *stores) selectsStatefulSet(service *graph.Node) bool {
	if s.sets == nil {
		s.sets = map[[2]string][]*graph.Node{}
		for _, n := range s.Nodes {
			for key, value := range podLabels(n) {
				s.sets[[2]string{key, value}] = append(s.sets[[2]string{key, value}], n)
			}
		}
	}
	selector := service.Get("spec", "selector").TextMap()
	var fewest []*graph.Node
	for key, value := range selector {
		sets := s.sets[[2]string{key, value}]
		if len(sets) == 0 {
			return false
		}
		if fewest == nil || len(sets) < len(fewest) {
			fewest = sets
		}
	}
	return slices.ContainsFunc(fewest, func(set *graph.Node) bool {
		labels := podLabels(set)
		for key, value := range selector {
			if labels[key] != value {
				return false
			}
		}
		return true
	})
}

// podLabels returns the labels of a StatefulSet's pods, and nil for any other object.
func podLabels(n *graph.Node) map[string]string {
	if !n.Is(graph.StatefulSet) {
		return nil
	}
	return n.Get("spec", "template", "metadata", "labels").TextMap()
}
