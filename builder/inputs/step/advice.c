#include "builder/inputs/step/advice.h"

bool advise_on_requests(const struct recorder_outcome *outcome, struct error *err)
{
	AUTO(arena) scratch = { 0 };

	if (!streq(err->reason, "exit"))
		return false;
	if (outcome->declined.len)
		return fail_hint(err,
				 "%s was refused: a step may only GET, HEAD and fetch with git",
				 outcome->declined.items[0]);
	vec_each (answer, &outcome->used)
		if (answer->status == 401)
			return fail_hint(
				err,
				"%s wants a login, and a step's own is not passed on: give "
				"its mirror a token_env, or a username and password_env",
				answer_location(&scratch, answer));
	return false;
}

static bool has_endpoint(const struct endpoints *endpoints, const struct url *url)
{
	vec_each (endpoint, endpoints)
		if (endpoint->port == url->port)
			return true;
	return false;
}

bool advise_on_ports(const struct step *step, const struct endpoints *endpoints, struct error *err)
{
	const struct strings own_hosts = STRINGS("localhost", "127.0.0.1", "0.0.0.0", "[::1]");
	AUTO(arena) scratch = { 0 };
	const char *text = arena_printf(&scratch, "%s %s", err->detail ?: "",
					strings_join(&scratch, &step->command.argv, " "));

	if (!streq(err->reason, "exit") || err->hint)
		return false;
	for (const char *at = text; (at = strstr(at, "http")); at++) {
		AUTO(error) malformed = { 0 };
		AUTO(arena) own = { 0 };
		struct url url;

		if (!url_parse(&own, arena_copy(&own, at, strcspn(at, BLANKS "'\";)|&>")), &url,
			       &malformed) ||
		    has_endpoint(endpoints, &url) || strings_contain(&own_hosts, url.host))
			continue;
		return fail_hint(err,
				 "a step cannot reach port %u until its server is approved: "
				 "imgbuild mirrors add NAME %s",
				 url.port, url_origin(&scratch, &url));
	}
	if (strstr(text, "git@") || strstr(text, "ssh://") || strstr(text, "git://") ||
	    strstr(text, "ftp://"))
		return fail_hint(err,
				 "SSH, git:// and FTP cannot be recorded: use an https:// URL");
	return false;
}

static bool mentions(const char *output, struct strings signs)
{
	vec_each (sign, &signs)
		if (strcasestr(output, *sign))
			return true;
	return false;
}

static const char *hint_from_output(const struct step *step, const char *output)
{
	bool missed_network = mentions(output, STRINGS("could not resolve", "failure resolving",
						       "name resolution", "bad address",
						       "network is unreachable", "EAI_AGAIN"));

	if (missed_network && !step->is_recorded)
		return HINT_NO_NETWORK;
	if (step->is_recorded &&
	    (missed_network ||
	     mentions(output, STRINGS("connection refused", "failed to connect",
				      "unable to connect", "could not connect", "ECONNREFUSED"))))
		return "a step reaches only HTTP and HTTPS, on their usual ports or those of an "
		       "approved mirror";
	if (step->is_recorded &&
	    mentions(output, STRINGS("certificate verif", "unknown authority", "UnknownIssuer")))
		return "the step's tool must trust the authority in $SSL_CERT_FILE";
	if (mentions(output, STRINGS("/dev/tty", "not a tty", "not a terminal")))
		return "a step has no terminal: give its tool the flag that asks no questions";
	return NULL;
}

bool advise_on_failure(const struct tree *tree, const struct step *step, struct error *err)
{
	const char *program = step->command.argv.items[0];
	const char *hint = hint_from_output(step, err->detail ?: "");
	bool is_missing = !tree_follow(tree, program);

	if (!streq(err->reason, "exit"))
		return false;
	if (is_missing && strchr(program, ' '))
		return fail_hint(err, "give each word its own string, or the whole command as one "
				      "string without [ ]");
	if (is_missing && streq(program, "/bin/sh"))
		return fail_hint(err,
				 "a string needs a shell, from [apt] or [base]; a list needs none");
	return hint && !err->hint && fail_hint(err, "%s", hint);
}

bool advise_on_cut_index(const struct plan *plan, struct error *err)
{
	/* In the words of pip, uv, npm, apt, conda and Cargo. */
	const struct strings signs =
		STRINGS("no matching distribution found", "no solution found when resolving",
			"no matching version found", "unable to locate package",
			"has no installation candidate", "E: Version '", "PackagesNotFoundError",
			"could not solve for environment specs", "failed to select a version");

	if (!mentions(err->detail ?: "", signs))
		return !err->hint && fail_hint(err,
					       "it is offered only what is locked; if it now needs "
					       "something else, run `imgbuild lock %s`",
					       plan->path);
	err->fault = FAULT_INPUT;
	err->reason = REASON_NOT_LOCKED;
	error_prefix(err, "it needs a package or version that is not in the lock");
	return fail_hint(err, "run `imgbuild lock %s` and commit the result", plan->path);
}
