package secured

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// TokenServer is a loopback OAuth token endpoint. It issues unsigned tokens, which a broker accepts by default, to the
// client id User with the secret Password.
type TokenServer struct {
	*httptest.Server
	lifetime time.Duration

	mu     sync.Mutex
	issued []string
}

// NewTokenServer starts a server whose tokens expire after lifetime, in whole seconds.
func NewTokenServer(lifetime time.Duration) *TokenServer {
	s := &TokenServer{lifetime: lifetime}
	s.Server = httptest.NewServer(http.HandlerFunc(s.handleTokenRequest))
	return s
}

// IssuedTokens returns every token issued so far.
func (s *TokenServer) IssuedTokens() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.issued)
}

func (s *TokenServer) handleTokenRequest(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	id, secret, ok := r.BasicAuth()
	if !ok {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	if id != User || secret != Password || r.PostFormValue("grant_type") != "client_credentials" {
		// The response echoes the secret so that tests can detect leaks.
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error":"invalid_client","error_description":%q}`, "no client has the secret "+secret)
		return
	}
	encode := base64.RawURLEncoding.EncodeToString
	expiry := float64(time.Now().Add(s.lifetime).UnixMilli()) / 1000
	token := encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q,"exp":%.3f}`, User, expiry)) + "."
	s.mu.Lock()
	s.issued = append(s.issued, token)
	s.mu.Unlock()
	fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":%.0f}`, token, s.lifetime.Seconds())
}
