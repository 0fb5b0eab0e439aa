#include "cli/command.h"

#define IN_APP(member) offsetof(struct app, member)

const struct shared_flag shared_flags[] = {
	{ USES_MIRRORS,
	  { "mirrors", FLAG_TEXT, IN_APP(mirrors_path), "FILE",
	    "the approved mirrors (or IMGBUILD_MIRRORS)" } },
	{ USES_MIRRORS,
	  { "offline", FLAG_SWITCH, IN_APP(offline), NULL,
	    "use only the cache and file: mirrors" } },
	{ USES_MIRRORS,
	  { "fetch-log", FLAG_TEXT, IN_APP(fetch_log_path), "FILE",
	    "write one JSON line for each request" } },
	{ USES_REGISTRY,
	  { "plain-http", FLAG_SWITCH, IN_APP(plain_http), NULL,
	    "reach the registry without TLS" } },
	{ USES_KEYLESS,
	  { "identity-token", FLAG_TEXT, IN_APP(sigstore.token), "TOKEN",
	    "for --key keyless: an OIDC token, its file or env:NAME" } },
	{ USES_KEYLESS,
	  { "signing-config", FLAG_TEXT, IN_APP(sigstore.signing_config), "FILE",
	    "for --key keyless: a private Sigstore's services" } },
	{ USES_IDENTITY,
	  { "certificate-identity", FLAG_TEXT, IN_APP(sigstore.subject), "NAME",
	    "trust this keyless signer" } },
	{ USES_IDENTITY,
	  { "certificate-identity-regexp", FLAG_TEXT, IN_APP(sigstore.subject_regexp), "RE",
	    "trust keyless signers whose name matches" } },
	{ USES_IDENTITY,
	  { "certificate-oidc-issuer", FLAG_TEXT, IN_APP(sigstore.issuer), "URL",
	    "the signer's OIDC issuer" } },
	{ USES_IDENTITY,
	  { "certificate-oidc-issuer-regexp", FLAG_TEXT, IN_APP(sigstore.issuer_regexp), "RE",
	    "accept OIDC issuers whose URL matches" } },
	{ USES_KEYLESS | USES_IDENTITY,
	  { "trusted-root", FLAG_TEXT, IN_APP(sigstore.trusted_root), "FILE",
	    "Sigstore's trusted_root.json" } },
	{ USES_CACHE,
	  { "cache", FLAG_TEXT, IN_APP(cache_path), "DIR",
	    "the cache folder (or IMGBUILD_CACHE)" } },
	{ USES_CACHE,
	  { "jobs", FLAG_TEXT, IN_APP(jobs_text), "N",
	    "threads to use (default: one for each core)", 'j' } },
	{ USES_CACHE,
	  { "timings", FLAG_SWITCH, IN_APP(timings), NULL, "show where the time went" } },
	{ 0, { "json", FLAG_SWITCH, IN_APP(json), NULL, "print the result as JSON" } },
	{ 0,
	  { "quiet", FLAG_SWITCH, IN_APP(quiet), NULL, "print only results, warnings and errors",
	    'q' } },
	{ 0,
	  { "verbose", FLAG_SWITCH, IN_APP(verbose), NULL,
	    "show each request and what scripts print", 'v' } },
	{ 0, { "help", FLAG_SWITCH, IN_APP(help), NULL, "show this help", 'h' } },
	{ 0 },
};

bool command_takes(const struct command *command, const struct shared_flag *shared)
{
	return !shared->needs || command->uses & shared->needs;
}

const struct command *command_find(const struct command_table *commands, const char *name)
{
	for (size_t i = 0; i < commands->len; i++)
		if (streq(commands->items[i]->name, name))
			return commands->items[i];
	return NULL;
}

const char *command_group_title(const struct command_table *commands, const struct command *command)
{
	const struct command_group *group = commands->groups;

	while (group->first && group->first != command)
		group++;
	return group->title;
}

const char *command_usage(struct arena *arena, const struct command *command)
{
	const char *operands = command->operands ?: "", *trailing = strstr(operands, " [-- ") ?: "";

	return arena_printf(arena, "imgbuild %s %.*s%s[FLAGS]%s", command->name,
			    (int)(strlen(operands) - strlen(trailing)), operands,
			    *operands ? " " : "", trailing);
}

const char *flag_form(struct arena *arena, const struct flag *flag)
{
	return arena_printf(arena, "%s--%s%s%s",
			    flag->letter ? arena_printf(arena, "-%c, ", flag->letter) : "",
			    flag->name, flag->value_name ? " " : "", flag->value_name ?: "");
}

struct flags command_flags(struct arena *arena, const struct command *command)
{
	struct flags flags = { 0 };

	for (const struct flag *flag = command->flags; flag && flag->name; flag++)
		vec_push(arena, &flags, *flag);
	for (const struct shared_flag *shared = shared_flags; shared->flag.name; shared++)
		if (command_takes(command, shared))
			vec_push(arena, &flags, shared->flag);
	return flags;
}
