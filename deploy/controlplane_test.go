package deploy

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ackbench/bench/cluster/local"
)

// controlPlane is etcd, an API server, the job controller and the scheduler, on loopback. It has no kubelet.
type controlPlane struct {
	*testing.T
	dir string
}

func (cp controlPlane) requireNoError(err error) {
	cp.Helper()
	if err != nil {
		cp.Fatal(err)
	}
}

func (cp controlPlane) path(name string) string { return filepath.Join(cp.dir, name) }

func (cp controlPlane) writeFile(name, text string) string {
	cp.requireNoError(os.WriteFile(cp.path(name), []byte(text), 0o600))
	return cp.path(name)
}

func (cp controlPlane) findFreePort() int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	cp.requireNoError(err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func startControlPlane(t *testing.T) controlPlane {
	cp := controlPlane{t, t.TempDir()}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	cp.requireNoError(err)
	keyFile := cp.writeFile("accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	token, port := rand.Text(), cp.findFreePort()
	config := cp.writeFile("kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:%d", "certificate-authority": "apiserver.crt"}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "bench"}}]}`, port, token))

	etcd, peer := fmt.Sprintf("http://127.0.0.1:%d", cp.findFreePort()), fmt.Sprintf("http://127.0.0.1:%d", cp.findFreePort())
	cp.startServer("etcd", "--data-dir", cp.path("etcd"), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	cp.startServer("kube-apiserver", "--etcd-servers", etcd, "--cert-dir", cp.dir, "--secure-port", fmt.Sprint(port),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file", cp.writeFile("tokens", token+",test,test,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-issuer=test", "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile,
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition") // these plugins depend on controllers that do not run
	cp.waitUntil("the API server", func() bool { return cp.newKubectlCommand("get", "--raw", "/readyz").Run() == nil })
	cp.startServer("kube-controller-manager", "--kubeconfig", config, "--secure-port=0", "--leader-elect=false", "--controllers=job")
	cp.startServer("kube-scheduler", "--kubeconfig", config, "--secure-port=0", "--leader-elect=false")

	// The restricted Pod Security Standard rejects, among others, a pod that may run as root.
	cp.applyManifest(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bench", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}`)
	return cp
}

// startServer runs a program until the test ends.
func (cp controlPlane) startServer(program string, args ...string) {
	var log bytes.Buffer
	cmd := exec.CommandContext(cp.Context(), filepath.Join(*kubernetesBinDir, program), args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	cp.requireNoError(local.KillOnParentExit(cmd))
	cp.requireNoError(cmd.Start())
	cp.Cleanup(func() {
		if _ = cmd.Wait(); cp.Failed() {
			cp.Logf("%s exited with the output:\n%s", program, log.Bytes()[max(0, log.Len()-1500):])
		}
	})
}

func (cp controlPlane) newKubectlCommand(args ...string) *exec.Cmd {
	return exec.CommandContext(cp.Context(), filepath.Join(*kubernetesBinDir, "kubectl"), append([]string{"--kubeconfig", cp.path("kubeconfig"), "--cache-dir", cp.path("cache")}, args...)...)
}

func (cp controlPlane) runKubectl(args ...string) string {
	cp.Helper()
	var stderr bytes.Buffer
	cmd := cp.newKubectlCommand(args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		cp.Fatalf("kubectl %s: %v: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

func (cp controlPlane) applyManifest(manifest string) {
	cp.runKubectl("apply", "-f", cp.writeFile("manifest", manifest))
}

// addNode registers a Node with capacity for many pods.
func (cp controlPlane) addNode(name string) {
	cp.applyManifest(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q, "labels": {"kubernetes.io/hostname": %[1]q}},
		"status": {"capacity": {"cpu": "64", "memory": "256Gi", "pods": "100"}}}`, name))
}

func (cp controlPlane) waitUntil(description string, condition func() bool) {
	cp.Helper()
	for deadline := time.Now().Add(90 * time.Second); !condition(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			cp.Fatalf("timed out waiting for %s", description)
		}
	}
}
