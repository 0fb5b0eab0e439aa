#include "builder/inputs/apt/install/dpkg.h"

#include "base/io/file.h"
#include "builder/inputs/apt/install/extract.h"
#include "oci/tree/content.h"

#define POLICY_PATH "/usr/sbin/policy-rc.d"
#define LONGEST_LINE 4096

/* Scripts start thousands of programs, and in any other locale each would load twelve files. */
#define SCRIPT_ENVIRONMENT                                                       \
	"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "DEBIAN_FRONTEND=noninteractive",  \
		"DEBCONF_NONINTERACTIVE_SEEN=true", "PYTHONDONTWRITEBYTECODE=1", \
		"PYTHONHASHSEED=0", "PERL_HASH_SEED=0", "LC_ALL=C"

struct session {
	struct arena arena;
	const struct apt_config *config;
	struct reporter *reporter;
	struct sandbox sandbox;
	struct buf line;
	const char *current, *culprit; /* packages that dpkg's output named */
};

static void session_release(struct session *session)
{
	sandbox_release(&session->sandbox);
	buf_release(&session->line);
	arena_release(&session->arena);
}

/* The name that follows the first of @prefixes with which @line starts, or NULL. */
static const char *package_after(struct session *session, struct str line,
				 const struct strings *prefixes)
{
	vec_each (prefix, prefixes) {
		if (!str_eat_prefix(&line, *prefix))
			continue;
		str_eat_prefix(&line, SANDBOX_PRIVATE "/");
		struct str name = str_take_until(&line, " :");

		str_eat_suffix(&name, ".deb");
		return str_dup(&session->arena, name);
	}
	return NULL;
}

static void read_line(struct session *session, struct str line)
{
	const struct strings progress =
		STRINGS("Setting up ", "Preparing to unpack ", "Processing triggers for ");
	const struct strings blame =
		STRINGS("dpkg: error processing package ", "dpkg: error processing archive ");
	const char *current = package_after(session, line, &progress);

	session->current = current ?: session->current;
	session->culprit = session->culprit ?: package_after(session, line, &blame);
	if (current)
		report(session->reporter, REPORT_PROGRESS, "%s", line.ptr);
}

static bool follow_output(void *context, const void *bytes, size_t len, struct error *err UNUSED)
{
	struct session *session = context;

	for (const char *byte = bytes; len--; byte++) {
		if (*byte == '\n') {
			read_line(session, buf_str(&session->line));
			buf_truncate(&session->line, 0);
		} else if (session->line.len < LONGEST_LINE) {
			buf_putc(&session->line, *byte);
		}
	}
	return true;
}

static bool run_dpkg(struct session *session, const struct strings *action, bool forced,
		     struct error *err)
{
	struct sandbox_command command = { .env = STRINGS(SCRIPT_ENVIRONMENT),
					   .output = { follow_output, session },
					   .on_one_cpu = true,
					   .can_start_over = true };
	struct strings filter = extract_docs_filter(&session->arena);

	strings_extend(&session->arena, &command.argv,
		       &STRINGS("dpkg", "--abort-after=1", "--force-unsafe-io", "--force-confdef",
				"--force-confold"));
	if (forced)
		strings_push(&session->arena, &command.argv, "--force-depends");
	if (!session->config->docs)
		strings_extend(&session->arena, &command.argv, &filter);
	strings_extend(&session->arena, &command.argv, action);
	if (sandbox_run(&session->sandbox, &command, err))
		return true;
	if (streq(err->reason, "exit") && !err->hint)
		error_set_hint(err, "scripts run without a network or a terminal; --verbose shows "
				    "all that they print");
	const char *package = session->culprit ?: session->current;

	return package ? fail_within(err, "installing package \"%s\"", package)
		       : fail_within(err, "installing packages");
}

static bool hand_over(struct session *session, const struct deb *deb, struct strings *arguments,
		      struct error *err)
{
	const char *name = arena_printf(&session->arena, "%s.deb", deb->package->name);
	AUTO_FD fd = -1;

	strings_pushf(&session->arena, arguments, SANDBOX_PRIVATE "/%s", name);
	return sandbox_create_private(&session->sandbox, name, &fd, err) &&
	       deb_write_plain(deb, session->sandbox.settings->store, fd, err);
}

static bool load_answers(struct session *session, struct error *err)
{
	const char *lines =
		arena_printf(&session->arena, "%s\n",
			     strings_join(&session->arena, &session->config->debconf, "\n"));
	const struct sandbox_command command = { STRINGS("debconf-set-selections"),
						 STRINGS(SCRIPT_ENVIRONMENT),
						 .input = str_from(lines) };

	return sandbox_run(&session->sandbox, &command, err) ||
	       toml_fail_within(toml_get(session->config->table, "debconf"), err);
}

/* The Essential packages depend on one another in circles, and all need base-passwd's users. */
static bool run_batch(struct session *session, const struct batch *batch,
		      const struct debs *for_dpkg, struct error *err)
{
	struct strings first = STRINGS("--install"), rest = STRINGS("--unpack");

	vec_each (deb, for_dpkg)
		if (!hand_over(session, *deb,
			       batch->is_bootstrap && streq((*deb)->package->name, "base-passwd")
				       ? &first
				       : &rest,
			       err))
			return false;
	return (first.len == 1 || run_dpkg(session, &first, true, err)) &&
	       (!batch->takes_answers || load_answers(session, err)) &&
	       (rest.len == 1 || run_dpkg(session, &rest, batch->is_bootstrap, err)) &&
	       run_dpkg(session, &STRINGS("--configure", "--pending"), batch->is_bootstrap, err);
}

static bool extract_all(struct tree *tree, const struct debs *debs, bool with_docs,
			struct error *err)
{
	vec_each (deb, debs)
		if (!extract_files(tree, *deb, with_docs, err))
			return false;
	return true;
}

/* What the tree should hold afterwards, so that the files that dpkg unpacks keep their origin. */
static struct tree *predict(struct arena *arena, const struct tree *tree,
			    const struct debs *for_dpkg, bool with_docs)
{
	struct tree *predicted = tree_clone(arena, tree);
	AUTO(error) ignored = { 0 };

	vec_each (deb, for_dpkg)
		(void)!extract_files(predicted, *deb, with_docs, &ignored); /* dpkg will judge it */
	return predicted;
}

bool dpkg_install_batch(struct image_state *state, const struct apt_config *config,
			const struct batch *batch, const struct debs *debs, struct error *err)
{
	AUTO(session) session = { .config = config, .reporter = state->ctx->reporter };
	const struct store *store = state->ctx->store;
	struct tree *tree = tree_clone(&session.arena, state->tree);
	bool has_policy = tree_find(tree, POLICY_PATH);
	struct debs plain = { 0 }, for_dpkg = { 0 };

	if (!extract_triage(&session.arena, tree, store, debs, &plain, &for_dpkg, err) ||
	    !extract_all(tree, batch->is_bootstrap ? debs : &plain, config->docs, err) ||
	    !database_record(tree, store, &plain, false, err))
		return false;
	/* Status 101 tells invoke-rc.d not to start a service. */
	if (!has_policy && !tree_write_file(tree, store, POLICY_PATH, 0755, SCRIPTS_ORIGIN,
					    str_from("#!/bin/sh\nexit 101\n"), err))
		return false;
	if (!sandbox_open(&session.sandbox, &state->sandbox, tree, err))
		return false;
	AUTO(phase) phase = phase_begin(session.reporter, "dpkg and package scripts");

	while (!run_batch(&session, batch, &for_dpkg, err))
		if (!sandbox_start_over(&session.sandbox, err))
			return false;
	phase_release(&phase);
	if (!sandbox_capture(state->arena, &session.sandbox,
			     predict(&session.arena, tree, &for_dpkg, config->docs), SCRIPTS_ORIGIN,
			     &state->tree, err))
		return false;
	const struct tree_entry *policy = tree_find(state->tree, POLICY_PATH);

	if (!has_policy && policy && tree_entry_same(policy, tree_find(tree, POLICY_PATH)))
		tree_remove(state->tree, POLICY_PATH);
	return true;
}
