package test

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
)

// A handler answers a request, or passes it on to the API server.
type handler func(w http.ResponseWriter, request *http.Request, server http.Handler)

// intercept is [release.proxy] for hookorder's own requests alone.
func (r *release) intercept(handle handler) {
	r.proxy(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		if request.UserAgent() == "hookorder" {
			handle(w, request, server)
		} else {
			server.ServeHTTP(w, request)
		}
	})
}

// refuse answers some of hookorder's requests with an HTTP status.
func (r *release) refuse(status int, chosen func(*http.Request) bool) {
	r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		if chosen(request) {
			w.WriteHeader(status)
		} else {
			server.ServeHTTP(w, request)
		}
	})
}

// proxy puts a proxy on loopback before the API server, for the commands that follow.
func (r *release) proxy(handle handler) *httptest.Server {
	config, err := clientcmd.BuildConfigFromFlags("", r.Kubeconfig)
	must(r, err)
	target, err := url.Parse(config.Host)
	must(r, err)
	server := httputil.NewSingleHostReverseProxy(target)
	server.FlushInterval, server.ErrorLog = -1, log.New(io.Discard, "", 0)
	server.Transport, err = rest.TransportFor(config)
	must(r, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { handle(w, request, server) }))
	r.Cleanup(func() { proxy.CloseClientConnections(); proxy.Close() })
	r.write("proxied", fmt.Sprintf("{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", proxy.URL))
	r.run("chmod 600 proxied")
	r.env = append(r.env, "KUBECONFIG="+filepath.Join(r.home, "proxied"))
	return proxy
}

func isEarlyWrite(request *http.Request) bool {
	return strings.Contains(request.Header.Get("Content-Type"), "apply-patch") && !isDryRun(request)
}

func isDryRun(request *http.Request) bool { return request.URL.Query().Has("dryRun") }

// holdFirstEarlyWrite creates the file held, and lets the write go on once that is removed.
func (r *release) holdFirstEarlyWrite() {
	var once sync.Once
	r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		if isEarlyWrite(request) {
			once.Do(func() {
				r.write("held", "")
				for _, err := os.Stat(r.home + "/held"); err == nil && r.Context().Err() == nil; _, err = os.Stat(r.home + "/held") {
					time.Sleep(50 * time.Millisecond)
				}
			})
		}
		server.ServeHTTP(w, request)
	})
}

// serving returns the settings of a server with a certificate of its own for a name.
func serving(t testing.TB, name string) *tls.Config {
	certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	must(t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	must(t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}}
}
