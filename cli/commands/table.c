#include "cli/commands/table.h"

extern const struct command build_command, init_command, lock_command, mirrors_command,
	mirrors_add_command, mirrors_adopt_command, mirrors_approve_command, vendor_command,
	cache_command, cache_gc_command, cache_limit_command, cache_verify_command, keygen_command,
	push_command, pull_command, attest_command, verify_command, verify_blob_command,
	rebuild_command, diff_command, inspect_command, why_command, scan_command, export_command,
	run_command, release_promote_command, release_rollback_command, release_deprecate_command,
	release_history_command, release_admission_command, completion_command, manual_command;

static const struct command *const commands[] = {
	&build_command,
	&init_command,
	&lock_command,
	&vendor_command,
	&mirrors_command,
	&mirrors_add_command,
	&mirrors_adopt_command,
	&mirrors_approve_command,
	&cache_command,
	&cache_gc_command,
	&cache_limit_command,
	&cache_verify_command,
	&keygen_command,
	&push_command,
	&attest_command,
	&verify_command,
	&verify_blob_command,
	&release_promote_command,
	&release_rollback_command,
	&release_deprecate_command,
	&release_history_command,
	&release_admission_command,
	&inspect_command,
	&diff_command,
	&why_command,
	&scan_command,
	&rebuild_command,
	&pull_command,
	&run_command,
	&export_command,
	&completion_command,
	&manual_command,
};

static const struct command_group groups[] = {
	{ .title = "Building, for platform teams", .first = &build_command },
	{ .title = "Releasing, for release gates", .first = &attest_command },
	{ .title = "Examining, for auditors", .first = &inspect_command },
	{ .title = "Running, for operators", .first = &pull_command },
	{ .title = "Help", .first = &completion_command },
	{ 0 },
};

const struct command_table all_commands = { .items = commands,
					    .len = ARRAY_LEN(commands),
					    .groups = groups };
