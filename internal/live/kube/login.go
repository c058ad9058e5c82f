package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
)

// A kubeconfig may name a program that logs in, perhaps by opening a browser. Plain Helm runs it once.
// Here there are several clients: hookorder, Helm and Helm's dry runs. So they get a kubeconfig that names
// hookorder in its place, and that asks this process, which runs the real one and keeps its answer in memory.

// LoginVariable names the socket to a process that a client starts in order to log in.
const LoginVariable = "HOOKORDER_LOGIN"

// execInfoVariable is how a client tells a credential plugin what it wants.
const execInfoVariable = "KUBERNETES_EXEC_INFO"

// ShareLogin has every client log in through this process, until stop is called. It returns
// the KUBECONFIG that they need for that, or "" if the user has no credential plugin.
func ShareLogin(command helm.Command, folder string) (kubeconfig string, stop func(), err error) {
	stop = func() {}
	name, user := pluginUser(command)
	files := loadingRules(command).GetLoadingPrecedence()
	separator := string(filepath.ListSeparator)
	if user == nil || slices.ContainsFunc(files, func(file string) bool { return strings.Contains(file, separator) }) {
		return "", stop, nil
	}
	self, err := os.Executable()
	if err != nil {
		return "", stop, err
	}
	socket, overlay := filepath.Join(folder, "login"), filepath.Join(folder, "kubeconfig")
	shared := user.DeepCopy()
	shared.Exec.Command, shared.Exec.Args = self, nil
	shared.Exec.Env = []clientapi.ExecEnvVar{{Name: LoginVariable, Value: socket}}
	if err := clientcmd.WriteToFile(clientapi.Config{AuthInfos: map[string]*clientapi.AuthInfo{name: shared}}, overlay); err != nil {
		return "", stop, err
	}
	stopServing, err := relay.Serve(socket, (&login{plugin: user.Exec}).answer)
	if err != nil {
		return "", stop, err
	}
	// Of several files, the first that has a user of some name wins.
	return strings.Join(slices.Concat([]string{overlay}, files), separator), stopServing, nil
}

// pluginUser returns the kubeconfig's current user, if a credential plugin is all that it has.
func pluginUser(command helm.Command) (string, *clientapi.AuthInfo) {
	_, piped := command.Held(command.Value("kubeconfig"))
	config, err := clientConfig(command).RawConfig()
	if err != nil || piped {
		return "", nil
	}
	context := config.Contexts[cmp.Or(command.Setting("kube-context"), config.CurrentContext)]
	if context == nil {
		return "", nil
	}
	user := config.AuthInfos[context.AuthInfo]
	if user == nil || user.Exec == nil || user.Token+user.Password != "" || user.ClientKeyData != nil || user.AuthProvider != nil {
		return "", nil
	}
	return context.AuthInfo, user
}

// AskForLogin is the credential plugin that a client starts.
func AskForLogin(socket string) error {
	client := fmt.Sprint(os.Getppid())
	return relay.Call(socket, []string{client}, strings.NewReader(os.Getenv(execInfoVariable)), os.Stdout)
}

// A login is the real plugin, and its last answer.
type login struct {
	plugin *clientapi.ExecConfig

	mutex      sync.Mutex
	credential []byte
	expiry     time.Time       // zero for never
	givenTo    map[string]bool // by the client's process
}

func (l *login) answer(request relay.Request) ([]byte, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	client := strings.Join(request.Args, " ")
	// A client keeps a credential until that expires or is refused.
	refused := l.givenTo[client]
	expired := !l.expiry.IsZero() && time.Now().After(l.expiry)
	if l.credential == nil || refused || expired {
		if err := l.run(string(request.Input)); err != nil {
			return nil, err
		}
	}
	l.givenTo[client] = true
	return l.credential, nil
}

func (l *login) run(execInfo string) error {
	var asked struct{ Spec struct{ Interactive bool } }
	_ = json.Unmarshal([]byte(execInfo), &asked) // if it cannot be read, the plugin says so
	cmd := exec.Command(l.plugin.Command, l.plugin.Args...)
	cmd.Env = os.Environ()
	for _, variable := range l.plugin.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	cmd.Env = append(cmd.Env, execInfoVariable+"="+execInfo)
	var credential bytes.Buffer
	cmd.Stdout, cmd.Stderr = &credential, os.Stderr
	if asked.Spec.Interactive {
		cmd.Stdin = os.Stdin
	}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the credential plugin %s failed: %w %s", l.plugin.Command, err, l.plugin.InstallHint)
	}
	var answered struct {
		Status struct{ ExpirationTimestamp time.Time }
	}
	_ = json.Unmarshal(credential.Bytes(), &answered) // likewise the client
	l.credential, l.expiry, l.givenTo = credential.Bytes(), answered.Status.ExpirationTimestamp, map[string]bool{}
	return nil
}
