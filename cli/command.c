#include "cli/command.h"

#define WEAK __attribute__((weak))
extern const struct command build_command, init_command, lock_command, inspect_command;
extern const struct command mirrors_command WEAK, mirrors_add_command WEAK, vendor_command WEAK,
	cache_command WEAK, cache_gc_command WEAK, cache_verify_command WEAK, keygen_command WEAK,
	push_command WEAK, pull_command WEAK, attest_command WEAK, verify_command WEAK,
	rebuild_command WEAK, diff_command WEAK, why_command WEAK, scan_command WEAK,
	export_command WEAK, run_command WEAK, release_promote_command WEAK,
	release_rollback_command WEAK, release_deprecate_command WEAK, release_history_command WEAK,
	release_admission_command WEAK;

const struct command *const commands[] = {
	&build_command,
	&init_command,
	&lock_command,
	&mirrors_command,
	&mirrors_add_command,
	&vendor_command,
	&cache_command,
	&cache_gc_command,
	&cache_verify_command,
	&keygen_command,
	&push_command,
	&pull_command,
	&attest_command,
	&verify_command,
	&rebuild_command,
	&diff_command,
	&inspect_command,
	&why_command,
	&scan_command,
	&export_command,
	&run_command,
	&release_promote_command,
	&release_rollback_command,
	&release_deprecate_command,
	&release_history_command,
	&release_admission_command,
};
const size_t command_count = ARRAY_LEN(commands);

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
	{ USES_CACHE,
	  { "cache", FLAG_TEXT, IN_APP(cache_path), "DIR", "the store (or IMGBUILD_CACHE)" } },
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
