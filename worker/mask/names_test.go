package mask

import (
	"strings"
	"testing"
)

func TestOnlyACredentialsNameMakesASecret(t *testing.T) {
	const value = "an-ordinary-word"
	for want, names := range map[string]string{
		Mask: `GH_TOKEN GITHUB_TOKEN_2 PGPASSWORD SECRET_KEY_BASE AWS_SECRET_ACCESS_KEY npm_config__authToken API_TOKENS
			OPENAI_API_KEY API_KEY_PROD STRIPE_APIKEY DB_PASS GITHUB_PAT SLACK_WEBHOOK SLACK_WEBHOOK_URL SECRETKEY
			SECRET_PRIMARY_KEY LISTED`,
		value: `TOKENIZER_NAME TOKENIZERS_PARALLELISM SECRETARY PASSWORDLESS_LOGIN TOKEN_TYPE SECRET_NAME SECRETS_BACKEND
			GIT_CREDENTIAL_HELPER PASSWORD_STORE_DIR TOKEN_FILE OAUTH_TOKEN_URL WEBHOOK_HOST CACHE_KEY SSH_PUBLIC_KEY
			MONKEY COMPASS LISTED_REGION _`,
	} {
		for name := range strings.FieldsSeq(names) {
			secrets := Secrets{}.WithEnv([]string{name + "=" + value}, "LISTED", "LISTED_REGION")
			if got := secrets.Hide(value); got != want {
				t.Errorf("the value of %s shows as %q", name, got)
			}
		}
	}
}
