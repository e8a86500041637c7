package local

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const minJavaVersion = 25

var javaVersionPattern = regexp.MustCompile(`version "(?:1\.)?(\d+)`)

// findJava returns the path of a Java executable of at least minJavaVersion. Like Kafka's scripts and Maven, it uses
// JAVA_HOME or else PATH.
func findJava(ctx context.Context) (string, error) {
	java, hint := "java", fmt.Sprintf("install Java %d or newer, or set JAVA_HOME", minJavaVersion)
	if home := os.Getenv("JAVA_HOME"); home != "" {
		java, hint = filepath.Join(home, "bin", "java"), fmt.Sprintf("point JAVA_HOME at Java %d or newer, or unset it", minJavaVersion)
	}
	path, err := exec.LookPath(java)
	if err != nil {
		return "", fmt.Errorf("local Kafka needs Java, and %s was not found: %s", java, hint)
	}
	cmd := exec.CommandContext(ctx, path, "-version")
	cmd.Env = buildJavaEnvironment()
	output, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	match := javaVersionPattern.FindSubmatch(output)
	if err != nil || match == nil {
		return "", fmt.Errorf("local Kafka needs Java, and %s does not run: %s", path, hint)
	}
	if version, _ := strconv.Atoi(string(match[1])); version < minJavaVersion {
		return "", fmt.Errorf("%s is Java %d, which is too old for local Kafka: %s", path, version, hint)
	}
	return path, nil
}

// buildJavaEnvironment omits the variables that add JVM flags, which would change results without being recorded.
func buildJavaEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "JAVA_TOOL_OPTIONS" || name == "JDK_JAVA_OPTIONS" || name == "_JAVA_OPTIONS"
	})
}

// NewToolCommand returns a command that runs a Kafka tool class, such as org.apache.kafka.tools.ProducerPerformance.
// version is as in Config. The tool is killed when ctx ends or this process exits.
func NewToolCommand(ctx context.Context, version, class string, args ...string) (*exec.Cmd, error) {
	kafka, err := ensureInstallation(ctx, version, toolsProfile, func(string) {})
	if err != nil {
		return nil, err
	}
	return kafka.newJavaCommand(ctx, append([]string{class}, args...))
}

// newJavaCommand returns a command that runs Java with Kafka on its class path, at log level WARN.
func (i installation) newJavaCommand(ctx context.Context, args []string) (*exec.Cmd, error) {
	cmd, err := newChildCommand(ctx, i.javaPath, slices.Concat([]string{
		"-cp", filepath.Join(i.jarDir, "*"),
		"-XX:-UsePerfData",                   // otherwise a killed JVM leaves an hsperfdata file in the temporary directory
		"--enable-native-access=ALL-UNNAMED", // the compression codecs use JNI, which Java restricts (JEP 472)
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
	}, args)...)
	if err != nil {
		return nil, err
	}
	cmd.Env = buildJavaEnvironment()
	return cmd, nil
}

// newChildCommand returns a command that is killed when this process exits, and does not receive the terminal's Ctrl-C.
func newChildCommand(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	if err := KillOnParentExit(cmd); err != nil {
		return nil, fmt.Errorf("cannot ensure that local Kafka exits with this process: %w", err)
	}
	return cmd, nil
}

// KillOnParentExit configures cmd so that its process, even if paused, is killed when this process exits for any
// reason.
func KillOnParentExit(cmd *exec.Cmd) error {
	attributes, err := getChildAttributes()
	cmd.SysProcAttr = &attributes
	return err
}

// buildBrokerFlags enables only the C1 compiler, with lower thresholds, unless fullJIT is set. On a small machine C2
// needs over a minute of load, and until then later trials are faster than earlier ones.
func buildBrokerFlags(fullJIT bool) []string {
	flags := []string{"-Xms512m", "-Xmx512m", "-XX:+UseSerialGC"}
	if fullJIT {
		return flags
	}
	return append(flags, "-XX:TieredStopAtLevel=1", "-XX:CompileThresholdScaling=0.1")
}

// controllerFlags are for a JVM that handles no client traffic.
var controllerFlags = []string{"-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}

func buildServerArgs(n *Node) []string {
	return append(buildNodeFlags(n), "kafka.Kafka", n.path(settingsFile))
}

func buildFormatArgs(n *Node) []string {
	return append(buildNodeFlags(n), "kafka.tools.StorageTool", "format", "--cluster-id", n.cluster.id, "--config", n.path(settingsFile))
}

func buildNodeFlags(n *Node) []string {
	flags := controllerFlags
	if n.id != controllerID {
		flags = n.cluster.JVMFlags()
	}
	if getFlags := n.cluster.config.GetExtraJVMFlags; getFlags != nil {
		flags = slices.Concat(flags, getFlags(n.id))
	}
	return slices.Concat(flags, buildMetricsAgentFlags(n), []string{
		"-XX:+ExitOnOutOfMemoryError",
		buildLog4jFlag(n),
		// Keep extracted native libraries and crash reports in the node's directory, so that they are removed with it.
		"-Djava.io.tmpdir=" + n.path(),
		"-XX:ErrorFile=" + n.path("crash.log"),
	})
}

// buildLog4jFlag configures logging for a KAFKA_HOME distribution, which uses Log4j 1 in Kafka 3 and Log4j 2 since
// Kafka 4.
func buildLog4jFlag(n *Node) string {
	if !strings.HasPrefix(n.cluster.Version(), "3.") {
		return "-Dlog4j2.level=warn"
	}
	return "-Dlog4j.configuration=" + formatFileURL(n.path(log4jSettingsFile))
}

func formatFileURL(path string) string {
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return file.String()
}
