package local

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// DefaultVersion is the Kafka release that runs if neither Config.Version nor KAFKA_HOME is set.
const DefaultVersion = "4.4.0"

// The profiles of pom.xml. toolsProfile is downloaded only when a tool is run, which shortens the first run.
const (
	serverProfile = "server"
	toolsProfile  = "tools"
)

//go:embed pom.xml
var pom []byte

// installation is a Java executable and the jars of one Kafka version.
type installation struct {
	javaPath string
	jarDir   string
	version  string
}

func ensureInstallation(ctx context.Context, version, profile string, progress func(string)) (kafka installation, err error) {
	if version != "" {
		if err := validateVersion(version); err != nil {
			return kafka, err
		}
	}
	if kafka.javaPath, err = findJava(ctx); err != nil {
		return kafka, err
	}
	if home := os.Getenv("KAFKA_HOME"); home != "" {
		kafka.jarDir, kafka.version, err = findJarsInKafkaHome(home, version)
		return kafka, err
	}
	kafka.version = cmp.Or(version, DefaultVersion)
	kafka.jarDir, err = ensureCachedJars(ctx, mavenDownload{
		directory: "kafka-" + kafka.version + "-" + profile, product: "Kafka " + kafka.version, alternative: "or set KAFKA_HOME to an unpacked Apache Kafka",
		args: []string{"-Dkafka.version=" + kafka.version, "--activate-profiles", profile, "dependency:copy-dependencies"},
	}, progress)
	return kafka, err
}

var (
	versionPattern   = regexp.MustCompile(`^(\d+)\.(\d+)\.\d+$`)
	serverJarPattern = regexp.MustCompile(`^kafka_2\.\d+-(\d+\.\d+\.\d+)\.jar$`)
)

func validateVersion(version string) error {
	match := versionPattern.FindStringSubmatch(version)
	if match == nil {
		return fmt.Errorf("%q is not a Kafka version: give all three numbers, such as %s or 3.9.2", version, DefaultVersion)
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	if major < 3 || major == 3 && minor < 6 {
		return fmt.Errorf("the local cluster cannot run Kafka %s: use 3.6.0 or newer", version)
	}
	return nil
}

// findJarsInKafkaHome returns the jar directory and version of the Kafka distribution in home.
func findJarsInKafkaHome(home, requestedVersion string) (jarDir, version string, err error) {
	jarDir = filepath.Join(home, "libs")
	entries, _ := os.ReadDir(jarDir) // an unreadable directory is reported as having no jar
	for _, entry := range entries {
		match := serverJarPattern.FindStringSubmatch(entry.Name())
		if match == nil {
			continue
		}
		if version = match[1]; requestedVersion != "" && requestedVersion != version {
			return "", "", fmt.Errorf("KAFKA_HOME holds Kafka %s, not %s: unset KAFKA_HOME to have %[2]s downloaded, or leave out --kafka-version", version, requestedVersion)
		}
		if err := validateVersion(version); err != nil {
			return "", "", fmt.Errorf("KAFKA_HOME: %w", err)
		}
		return jarDir, version, nil
	}
	return "", "", fmt.Errorf("KAFKA_HOME is %q, which has no libs/kafka_2.13-VERSION.jar: point it at an unpacked Apache Kafka, or unset it to have Kafka downloaded", home)
}

// mavenDownload is a set of jars that Maven copies to target/dependency when it runs pom with args.
type mavenDownload struct {
	// directory names it in the cache, and product in messages. alternative is advice for when the download fails.
	directory, product, alternative string
	args                            []string
}

// ensureCachedJars returns the directory of a download's jars, downloading them if necessary. The directory exists only
// once the download is complete.
func ensureCachedJars(ctx context.Context, download mavenDownload, progress func(string)) (string, error) {
	root, err := ensureCacheDir("jars")
	if err != nil {
		return "", err
	}
	jarDir := filepath.Join(root, download.directory)
	isCached := func() bool { _, err := os.Stat(jarDir); return err == nil }
	if isCached() {
		return jarDir, nil
	}

	progress(fmt.Sprintf("downloading %s with Maven (first use only)", download.product))
	lock := flock.New(filepath.Join(root, "download.lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another download: %w", err)
	}
	defer func() { _ = lock.Unlock() }()
	if isCached() {
		return jarDir, nil
	}

	projectDir := filepath.Join(root, "download")
	defer func() { _ = os.RemoveAll(projectDir) }()
	if err := errors.Join(os.RemoveAll(projectDir), os.Mkdir(projectDir, 0o700), os.WriteFile(filepath.Join(projectDir, "pom.xml"), pom, 0o600)); err != nil {
		return "", err
	}
	if err := downloadJars(ctx, projectDir, download); err != nil {
		return "", err
	}
	return jarDir, os.Rename(filepath.Join(projectDir, "target", "dependency"), jarDir)
}

// downloadJars uses Maven, so that the user's mirrors, proxies and credentials apply.
func downloadJars(ctx context.Context, project string, download mavenDownload) error {
	maven, err := exec.LookPath("mvn")
	if err != nil {
		return fmt.Errorf("%s is downloaded with Maven, and mvn was not found: install Maven, %s", download.product, download.alternative)
	}
	cmd, err := newChildCommand(ctx, maven, append([]string{
		"--batch-mode", "--quiet", "--strict-checksums",
		"--update-snapshots", // otherwise Maven caches a failed download for a day
	}, download.args...)...)
	if err != nil {
		return err
	}
	cmd.Dir, cmd.WaitDelay = project, time.Second
	output, err := cmd.CombinedOutput()
	switch text := string(output); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case strings.Contains(text, "Could not find artifact org.apache.kafka:"):
		return fmt.Errorf("there is no %s in Maven's repository: use a released version, such as %s", download.product, DefaultVersion)
	default:
		return fmt.Errorf("downloading %s failed (%s): check the network and Maven's settings.xml, %s", download.product, cmp.Or(extractMavenError(text), err.Error()), download.alternative)
	}
}

var (
	mavenErrorPattern     = regexp.MustCompile(`\[ERROR\] +(\S.*?)(?: -> \[Help \d+\])?\r?\n`)
	urlCredentialsPattern = regexp.MustCompile(`://[^/\s]*@`)
)

// extractMavenError returns the first error in Maven's output, without any credentials in a mirror's URL.
func extractMavenError(output string) string {
	match := mavenErrorPattern.FindStringSubmatch(output)
	if match == nil {
		return ""
	}
	return urlCredentialsPattern.ReplaceAllString(match[1], "://")
}
