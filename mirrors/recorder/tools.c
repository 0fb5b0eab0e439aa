#include "mirrors/recorder/tools.h"

#include "base/text/pairs.h"
#include "base/text/path.h"

#define AUTHORITY_FILE "ca.pem"
#define APT_FILE "apt.conf"
#define WGET_FILE "wgetrc"
#define JAVA_FILE "ca.jks"

static const char *const authority_variables[] = {
	"AWS_CA_BUNDLE",      "BUNDLE_SSL_CA_CERT", "CARGO_HTTP_CAINFO",   "CONDA_SSL_VERIFY",
	"CURL_CA_BUNDLE",     "DENO_CERT",	    "GIT_SSL_CAINFO",	   "HEX_CACERTS_PATH",
	"MAMBA_SSL_VERIFY",   "NIX_SSL_CERT_FILE",  "NODE_EXTRA_CA_CERTS", "PIP_CERT",
	"REQUESTS_CA_BUNDLE", "SSL_CERT_FILE",
};

/* Requests that come only on some days, or that are not downloads. */
static const char *const quiet_variables[] = {
	"HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_XET=1",  "PIP_DISABLE_PIP_VERSION_CHECK=1",
	"npm_config_audit=false",     "npm_config_fund=false", "npm_config_update_notifier=false",
};

/* Sound only in a replay: apt checked the signatures while recording, and the lock has hashes. */
#define APT_REPLAY                                                  \
	"Acquire::AllowInsecureRepositories \"true\";\n"            \
	"Acquire::AllowDowngradeToInsecureRepositories \"true\";\n" \
	"Acquire::Check-Valid-Until \"false\";\n"                   \
	"APT::Get::AllowUnauthenticated \"true\";\n"

/* A JKS with one trusted certificate. Given no password, Java reads no checksum after it. */
static struct str java_trust_store(struct arena *arena, struct str der)
{
	static const char head[] = "\xfe\xed\xfe\xed\0\0\0\2\0\0\0\1" /* version 2, one entry */
				   "\0\0\0\2\0\2ca\0\0\0\0\0\0\0\0"   /* its kind, alias and date */
				   "\0\5X.509\0\0";
	AUTO(buf) store = { 0 };

	buf_append(&store, head, sizeof(head) - 1);
	buf_putc(&store, (char)(der.len >> 8));
	buf_putc(&store, (char)der.len);
	buf_put_str(&store, der);
	return buf_keep(arena, &store);
}

struct tool_files tools_files(struct arena *arena, const char *folder,
			      const struct tool_settings *settings)
{
	const char *pem = path_join(arena, folder, AUTHORITY_FILE);
	const char *apt = arena_printf(
		arena, "Acquire::https::CAInfo \"%s\";\nAcquire::PDiffs \"false\";\n%s", pem,
		settings->is_replay ? APT_REPLAY : "");
	const char *wget = arena_printf(arena, "ca_certificate = %s\n", pem);
	const struct tool_file all[] = {
		{ "/etc/resolv.conf", str_from("nameserver 127.0.0.1\n") },
		{ pem, settings->pem },
		{ path_join(arena, folder, APT_FILE), str_from(apt) },
		{ path_join(arena, folder, WGET_FILE), str_from(wget) },
		{ path_join(arena, folder, JAVA_FILE), java_trust_store(arena, settings->der) },
	};

	return (struct tool_files){ .items = arena_copy(arena, all, sizeof(all)),
				    .len = ARRAY_LEN(all) };
}

static void name_file(struct arena *arena, struct strings *env, const char *variable,
		      const char *folder, const char *name)
{
	pairs_set(arena, env, arena_printf(arena, "%s=%s/%s", variable, folder, name));
}

void tools_set_variables(struct arena *arena, const char *folder, struct strings *env)
{
	const char *java = pairs_get(env, "JAVA_TOOL_OPTIONS") ?: "";

	for (size_t i = 0; i < ARRAY_LEN(authority_variables); i++)
		name_file(arena, env, authority_variables[i], folder, AUTHORITY_FILE);
	for (size_t i = 0; i < ARRAY_LEN(quiet_variables); i++)
		pairs_set(arena, env, quiet_variables[i]);
	name_file(arena, env, "APT_CONFIG", folder, APT_FILE);
	name_file(arena, env, "WGETRC", folder, WGET_FILE);
	pairs_set(arena, env,
		  arena_printf(arena, "JAVA_TOOL_OPTIONS=%s%s-Djavax.net.ssl.trustStore=%s/%s",
			       java, *java ? " " : "", folder, JAVA_FILE));
}
