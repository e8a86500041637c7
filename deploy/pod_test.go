package deploy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// pod is the subset of a Pod resource that the tests read.
type pod struct {
	Metadata struct {
		Name                string
		Labels, Annotations map[string]string
	}
	Spec struct {
		NodeName   string
		Containers []struct {
			Command, Args []string
			Env           []struct {
				Name, Value string
				ValueFrom   struct{ FieldRef struct{ FieldPath string } }
			}
			VolumeMounts []struct{ Name, MountPath string }
		}
		Volumes []volume
	}
	Status struct{ Conditions []struct{ Message string } }
}

type volume struct {
	Name      string
	Secret    struct{ SecretName string }
	ConfigMap struct{ Name string }
}

func (cp controlPlane) getResource(target any, args ...string) {
	cp.requireNoError(json.Unmarshal([]byte(cp.runKubectl(append([]string{"get", "-o", "json"}, args...)...)), target))
}

func (cp controlPlane) listPods(job string) []pod {
	var list struct{ Items []pod }
	cp.getResource(&list, "pods", "-l", "batch.kubernetes.io/job-name="+job)
	return list.Items
}

// lookUpField resolves a fieldPath of the downward API.
func (p pod) lookUpField(path string) string {
	for name, values := range map[string]map[string]string{"labels": p.Metadata.Labels, "annotations": p.Metadata.Annotations} {
		if key, ok := strings.CutPrefix(path, "metadata."+name+"['"); ok {
			return values[strings.TrimSuffix(key, "']")]
		}
	}
	return ""
}

// mountVolume writes the data of v's Secret or ConfigMap to a new directory and returns its path.
func (cp controlPlane) mountVolume(v volume) string {
	var secret struct{ Data map[string][]byte }
	var configMap struct{ Data map[string]string }
	if v.Secret.SecretName != "" {
		cp.getResource(&secret, "secret", v.Secret.SecretName)
	} else if v.ConfigMap.Name != "" {
		cp.getResource(&configMap, "configmap", v.ConfigMap.Name)
	}
	dir := cp.TempDir()
	for name, data := range secret.Data {
		cp.requireNoError(os.WriteFile(filepath.Join(dir, name), data, 0o400))
	}
	for name, text := range configMap.Data {
		cp.requireNoError(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o400))
	}
	return dir
}

// containerProcess is a local process that simulates a pod's container.
type containerProcess struct {
	*exec.Cmd
	podName string
	output  bytes.Buffer
}

// newContainerProcess builds the command that a kubelet would run for p. It uses the pod's arguments and environment,
// with the mount paths replaced by local directories.
func (cp controlPlane) newContainerProcess(program string, p pod) *containerProcess {
	container := p.Spec.Containers[0]
	if container.Command != nil {
		cp.Fatal("the container sets command, but the image contains only its entry point")
	}
	var env, replacements []string
	for _, e := range container.Env {
		value := e.Value + p.lookUpField(e.ValueFrom.FieldRef.FieldPath)
		env, replacements = append(env, e.Name+"="+value), append(replacements, "$("+e.Name+")", value)
	}
	volumeDirs := map[string]string{}
	for _, v := range p.Spec.Volumes {
		volumeDirs[v.Name] = cp.mountVolume(v)
	}
	for _, m := range container.VolumeMounts {
		replacements = append(replacements, "="+m.MountPath+"/", "="+volumeDirs[m.Name]+"/")
	}
	run := &containerProcess{Cmd: exec.CommandContext(cp.Context(), program), podName: p.Metadata.Name}
	for _, arg := range container.Args {
		run.Args = append(run.Args, strings.NewReplacer(replacements...).Replace(arg))
	}
	run.Env, run.Dir, run.Stdout, run.Stderr = env, cp.TempDir(), &run.output, &run.output
	return run
}

// waitForExit waits for p and sets its pod's phase in the API server.
func (cp controlPlane) waitForExit(p *containerProcess) (exitCode int) {
	phase := "Succeeded"
	if p.Wait() != nil {
		phase = "Failed"
	}
	cp.runKubectl("patch", "pod", p.podName, "--subresource=status", "-p", fmt.Sprintf(`{"status": {"phase": %q}}`, phase))
	if unexpectedFiles, err := os.ReadDir(p.Dir); len(unexpectedFiles) > 0 || err != nil {
		cp.Errorf("%s wrote %v outside its volumes (%v)", p.podName, unexpectedFiles, err)
	}
	return p.ProcessState.ExitCode()
}
