package timeline

import (
	"fmt"
	"slices"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// A Database is a Service of the release that a hook pod connects to, with all
// that must run before the pod can.
type Database struct {
	graph.Connection
	// Objects are its Services and workloads, and the ordinary objects that those need.
	Objects []*graph.Node
	// Obstacle tells why it cannot start before the hooks, or is "".
	Obstacle string
}

// Databases returns the ordinary databases that a hook pod connects to.
func (t *Helm) Databases(pod *graph.Node) []Database {
	var databases []Database
	for _, c := range t.Connections(pod) {
		if service := t.ordinaryDatabase(c); service != nil {
			database := t.Server(service)
			database.Connection = c
			databases = append(databases, database)
		}
	}
	return databases
}

// Server returns all that must run for an ordinary Service to answer, whether or not it is a database's.
func (t *Helm) Server(service *graph.Node) Database {
	walk := databaseWalk{Helm: t, seen: map[*graph.Node]bool{}, followed: map[*graph.Referent]bool{}}
	walk.Services = []*graph.Node{service}
	walk.add(service)
	return walk.Database
}

func (t *Helm) ordinaryDatabase(c graph.Connection) *graph.Node {
	if i := slices.IndexFunc(c.Services, t.Ordinary); i >= 0 && t.IsDatabase(c.Services[i]) {
		return c.Services[i]
	}
	return nil
}

type databaseWalk struct {
	*Helm
	Database
	seen     map[*graph.Node]bool
	followed map[*graph.Referent]bool
}

func (w *databaseWalk) add(n *graph.Node) {
	if w.seen[n] || Preinstalled(n) {
		return
	}
	w.seen[n], w.Objects = true, append(w.Objects, n)
	if LeftAlone(n) {
		w.Obstacle = fmt.Sprintf("%s is marked %s", n, SkipAnnotation)
	}
	for _, ref := range n.Refs {
		w.follow(n, ref)
	}
	if n.Is(graph.Service) {
		for _, workload := range slices.DeleteFunc(slices.Clone(w.Backends(n)), func(m *graph.Node) bool { return !w.Ordinary(m) }) {
			w.add(workload)
		}
	}
	// A StatefulSet's pods find each other through its headless Service, and may have a database of their own.
	peers := graph.Connection{Services: w.Find(graph.Key{Type: graph.Service, Namespace: n.Key.Namespace, Name: n.Get("spec", "serviceName").Text()})}
	if len(n.Pods) > 0 {
		for _, c := range append(w.Connections(n), peers) {
			if service := w.ordinaryDatabase(c); service != nil {
				w.add(service)
			}
		}
	}
}

func (w *databaseWalk) follow(user *graph.Node, ref graph.Ref) {
	if ref.Relation == graph.Follows || w.followed[ref.To] {
		return
	}
	w.followed[ref.To] = true
	if i := slices.IndexFunc(ref.To.Nodes, w.Ordinary); i >= 0 {
		w.add(ref.To.Nodes[i])
	} else if len(ref.To.Nodes) > 0 && ref.Relation != graph.Grants {
		w.Obstacle = fmt.Sprintf("%s needs %s, which is a hook", user, ref.To.Key)
	}
	for _, next := range ref.To.Refs {
		w.follow(user, next)
	}
}
