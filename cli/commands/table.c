#include "cli/commands/table.h"

extern const struct command build_command, init_command, lock_command, mirrors_command,
	mirrors_add_command, mirrors_adopt_command, mirrors_approve_command, vendor_command,
	cache_command, cache_gc_command, cache_verify_command, keygen_command, push_command,
	pull_command, attest_command, verify_command, rebuild_command, diff_command,
	inspect_command, why_command, scan_command, export_command, run_command,
	release_promote_command, release_rollback_command, release_deprecate_command,
	release_history_command, release_admission_command, completion_command, manual_command;

static const struct command *const commands[] = {
	&build_command,
	&init_command,
	&lock_command,
	&mirrors_command,
	&mirrors_add_command,
	&mirrors_adopt_command,
	&mirrors_approve_command,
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
	&completion_command,
	&manual_command,
};

const struct command_table all_commands = { commands, ARRAY_LEN(commands) };
