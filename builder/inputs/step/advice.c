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
		return "this step has no network; with network = true, a [[run]] may download";
	if (step->is_recorded && (missed_network || mentions(output, STRINGS("connection refused",
									     "failed to connect"))))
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
