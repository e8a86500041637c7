package config

import "regexp"

var (
	secretName = regexp.MustCompile(`(?i)passw|passphrase|pwd|secret|token|jaas|credential|private|license|user[._-]?info|authorization|` +
		`connection[._-]?string|(^|[._-])(pass|auth|key|key\.id|keys|pem|sas)$|(api|access|account)[._-]?key`)
	// plainName matches durations, sizes and booleans, such as delegation.token.max.lifetime.ms.
	plainName     = regexp.MustCompile(`\.(ms|seconds|bytes|length|iterations|enabled?|ignore\.keys)$`)
	secretContent = regexp.MustCompile(`(?i)(passw\w*|pwd|secret\w*|token|key|sig|signature)["']?\s*[=:]|LoginModule|-----BEGIN|` +
		`:[^\s@,]+@|:[^\s/]*@|\b(bearer|basic)\s+\S|\beyJ[\w-]+\.[\w-]+\.`)
)

// LooksSecret tests both the name and the value of a setting, because a plug-in's settings are not marked as
// sensitive. It prefers false positives. Either argument may be empty.
func LooksSecret(name, value string) bool {
	return secretName.MatchString(name) && !plainName.MatchString(name) || secretContent.MatchString(value)
}
