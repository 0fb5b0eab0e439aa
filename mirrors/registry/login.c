#include "mirrors/registry/login.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/json/json.h"
#include "base/text/encoding.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "mirrors/http/http.h"
#include "oci/image/reference.h"

#define MAX_FILE_SIZE (4 * MIB)
#define DOCKER_HUB_KEY "https://index.docker.io/v1/" /* under which `docker login` files it */

static const char *nonempty_text(const cJSON *object, const char *key)
{
	const char *text = json_text(object, key);

	return text && *text ? text : NULL;
}

/* HOST[/PATH], with one name for Docker Hub's three. */
static const char *canonical(struct arena *arena, struct str name)
{
	const char *host = lowercase(arena, str_take_until(&name, "/"));

	return arena_printf(arena, "%s%s", reference_is_docker_hub(host) ? DOCKER_HUB : host,
			    lowercase(arena, name));
}

/* Docker's keys are hosts or whole URLs. Podman's may go on to a namespace: the longest wins. */
static const cJSON *find_entry(struct arena *arena, const cJSON *table, const char *repository)
{
	const cJSON *best = NULL;
	size_t best_len = 0;

	json_each (entry, table) {
		struct str key = str_from(entry->string);

		/* Beside the login, Docker keeps tokens for Hub's web API under longer keys. */
		if (starts_with(entry->string, DOCKER_HUB_KEY) &&
		    !streq(entry->string, DOCKER_HUB_KEY))
			continue;
		if (str_eat_prefix(&key, "https://") || str_eat_prefix(&key, "http://"))
			key = str_take_until(&key, "/");
		str_eat_suffix(&key, "/");
		const char *name = canonical(arena, key);

		if (strlen(name) > best_len && path_is_within(repository, name)) {
			best = entry;
			best_len = strlen(name);
		}
	}
	return best;
}

/* What a helper prints may be a secret, so no error quotes its output. */
static bool ask_helper(struct arena *arena, const char *name, const char *host,
		       struct registry_login *out, struct error *err)
{
	const char *program = arena_printf(arena, "docker-credential-%s", name);
	const struct process helper = { STRINGS(program, "get"), .input = str_from(host) };
	struct process_result result;
	AUTO_JSON answer = NULL;

	if (!consists_of(name, LETTERS DIGITS "._-"))
		return fail(err, FAULT_INPUT, "\"%s\" cannot be a credential helper's name", name);
	if (!process_run(arena, &helper, &result, err))
		return false;
	if (result.status && str_contains(result.output, "credentials not found"))
		return true;
	if (result.status) {
		fail(err, FAULT_SYSTEM, "%s failed with status %d", program, result.status);
		return fail_hint(err, "to see why, run: echo %s | %s get", host, program);
	}
	if (!json_parse(result.output, &answer, err) || !json_text(answer, "Secret"))
		return fail(err, FAULT_SYSTEM, "%s did not answer with a Username and a Secret",
			    program);
	const char *user = json_text(answer, "Username") ?: "";
	const char *secret = nonempty_text(answer, "Secret");

	if (!secret)
		return true;
	out->source = program;
	if (streq(user, "<token>"))
		out->refresh_token = arena_strdup(arena, secret);
	else
		out->authorization = http_basic_login(arena, user, secret);
	return true;
}

static bool read_entry(struct arena *arena, const cJSON *entry, struct registry_login *out,
		       struct error *err)
{
	const char *token = nonempty_text(entry, "registrytoken");
	const char *encoded = nonempty_text(entry, "auth");
	const char *user = nonempty_text(entry, "username");
	struct str pair;

	out->refresh_token = arena_strdup(arena, nonempty_text(entry, "identitytoken"));
	if (token && strpbrk(token, "\r\n"))
		return fail(err, FAULT_INPUT, "\"registrytoken\" must be one line");
	if (encoded &&
	    !(base64_decode(arena, str_trim(str_from(encoded)), &pair) && str_contains(pair, ":")))
		return fail(err, FAULT_INPUT, "\"auth\" must be USER:PASSWORD in base64");
	if (token)
		out->authorization = arena_printf(arena, "Bearer %s", token);
	else if (encoded)
		out->authorization = arena_printf(arena, "Basic %s", base64_encode(arena, pair));
	else if (user)
		out->authorization =
			http_basic_login(arena, user, json_text(entry, "password") ?: "");
	return true;
}

static bool search_file(struct arena *arena, const char *file, const char *host,
			const char *repository, struct registry_login *out, struct error *err)
{
	AUTO_JSON config = NULL;
	struct str text;

	if (!text_read_file(arena, file, MAX_FILE_SIZE, &text, err))
		return false;
	if (str_trim(text).len && !json_parse(text, &config, err))
		return fail_within(err, "%s", file);
	const cJSON *own_helper = find_entry(arena, json_get(config, "credHelpers"), repository);
	const char *helper = own_helper ? own_helper->valuestring : json_text(config, "credsStore");
	const struct strings keys = reference_is_docker_hub(host)
					    ? STRINGS(DOCKER_HUB_KEY, DOCKER_HUB, host)
					    : STRINGS(host);

	vec_each (key, &keys)
		if (helper && *helper && !out->source && !ask_helper(arena, helper, *key, out, err))
			return fail_within(err, "%s", file);
	if (out->source)
		return true;
	if (!read_entry(arena, find_entry(arena, json_get(config, "auths"), repository), out, err))
		return fail_within(err, "%s: the login for %s", file, host);
	if (out->authorization || out->refresh_token)
		out->source = file;
	return true;
}

bool registry_login_find(struct arena *arena, const struct strings *files, const char *host,
			 const char *path, struct registry_login *out, struct error *err)
{
	const char *repository =
		canonical(arena, str_from(arena_printf(arena, "%s/%s", host, path)));

	*out = (struct registry_login){ 0 };
	vec_each (file, files)
		if (!out->source && file_exists(*file) &&
		    !search_file(arena, *file, host, repository, out, err))
			return false;
	return true;
}

static const char *take_value(struct arena *arena, struct str *rest)
{
	AUTO(buf) value = { 0 };

	str_take(rest, BLANKS);
	if (!str_eat_prefix(rest, "\""))
		return str_dup(arena, str_take_until(rest, BLANKS ","));
	while (rest->len && !str_eat_prefix(rest, "\"")) {
		if (rest->len > 1)
			str_eat_prefix(rest, "\\");
		buf_putc(&value, *rest->ptr);
		*rest = str_skip(*rest, 1);
	}
	return buf_keep(arena, &value).ptr;
}

void registry_challenge_parse(struct arena *arena, const char *header,
			      struct registry_challenge *out)
{
	bool in_bearer = false;

	for (struct str rest = str_from(header); rest.len; str_take(&rest, BLANKS ",")) {
		struct str word = str_take_until(&rest, BLANKS ",=");

		str_take(&rest, BLANKS);
		if (!str_eat_prefix(&rest, "=")) {
			in_bearer = str_is_nocase(word, "Bearer");
			continue;
		}
		const char *value = take_value(arena, &rest);

		if (in_bearer && str_is_nocase(word, "realm"))
			out->realm = value;
		else if (in_bearer && str_is_nocase(word, "service"))
			out->service = value;
		else if (in_bearer && str_is_nocase(word, "scope"))
			out->scope = value;
	}
}
