/* docs/reference/lock.md lists the rows. A change to step_tidy() needs a new name in step_key(). */
#include "builder/inputs/step/cleanup.h"

#include "base/text/path.h"
#include "base/text/pattern_table.h"
#include "base/text/units.h"
#include "builder/inputs/apt/install/cleanup.h"
#include "builder/inputs/apt/install/generated.h"
#include "builder/inputs/apt/install/keystore.h"
#include "builder/inputs/step/git_index.h"
#include "builder/inputs/step/pyc.h"
#include "oci/tree/content.h"

#include <inttypes.h>

enum action {
	REMOVE_AT_END, /* a later step may still use it */
	EMPTY,
	SETTLE_BYTECODE,
	RESET_REFLOG_DATES,
	RESET_CRONTAB_DATE,
	RESET_GIT_INDEX,
	RESET_KEYSTORE_DATES,
};

static const struct rule {
	const char *pattern;
	enum action action;
	bool needs_conda; /* without an environment in the image, it is some project's own */
} rules[] = {
	{ "/var/lib/apt/lists/*_*", REMOVE_AT_END },
	{ "/var/cache/apt/*.bin", REMOVE_AT_END },
	{ "/var/log/apt/*", REMOVE_AT_END },
	{ "/**/.cache/pip", REMOVE_AT_END },
	{ "/**/.cache/uv", REMOVE_AT_END },
	{ "/**/.cache/go-build", REMOVE_AT_END },
	{ "/**/.cache/conda", REMOVE_AT_END },
	{ "/**/.cache/mamba", REMOVE_AT_END },
	{ "/**/.cache/node-gyp", REMOVE_AT_END },
	{ "/**/.config/go/telemetry", REMOVE_AT_END },
	{ "/**/.npm/_cacache", REMOVE_AT_END },
	{ "/**/.npm/_logs", REMOVE_AT_END },
	{ "/**/.npm/_update-notifier-last-checked", REMOVE_AT_END },
	{ "/**/*cargo/.global-cache", REMOVE_AT_END },
	{ "/**/target/.rustc_info.json", REMOVE_AT_END },
	{ "/**/pkgs/cache", REMOVE_AT_END, .needs_conda = true },
	{ "/**/pkgs/urls", REMOVE_AT_END, .needs_conda = true },
	{ "/**/pkgs/urls.txt", REMOVE_AT_END, .needs_conda = true },
	{ "/**/pkgs/http*/**/urls.txt", REMOVE_AT_END, .needs_conda = true },
	{ "/**/.m2/**/_remote.repositories", REMOVE_AT_END },
	{ "/**/.m2/**/resolver-status.properties", REMOVE_AT_END },
	{ "/**/.m2/**/*.lastUpdated", REMOVE_AT_END },
	{ "/**/.wget-hsts", REMOVE_AT_END },
	{ "/tmp/hsperfdata_*", REMOVE_AT_END },
	{ "/tmp/node-compile-cache", REMOVE_AT_END },
	{ "/tmp/uv-*.lock", REMOVE_AT_END },
	{ "/etc/machine-id", EMPTY },
	{ "/**/conda-meta/history", EMPTY },
	{ "/**/.git/**/logs/HEAD", RESET_REFLOG_DATES },
	{ "/**/.git/**/logs/refs/**", RESET_REFLOG_DATES },
	{ "/**/.git/index", RESET_GIT_INDEX },
	{ "/**/.git/modules/**/index", RESET_GIT_INDEX },
	{ "/var/spool/cron/crontabs/*", RESET_CRONTAB_DATE },
	{ "/**/__pycache__/*.pyc", SETTLE_BYTECODE },
	{ JAVA_CERTIFICATES, RESET_KEYSTORE_DATES },
};

static const struct rule *rule_for(const char *path)
{
	return pattern_table_find(rules, path);
}

/*
 * What steps write gets one time, so Python would never use bytecode that names another. A step
 * sees that time on a base's files too, but a container sees their own: that bytecode needs a hash.
 */
static bool settle_bytecode(struct image_state *state, const struct tree_entry *file,
			    struct str content, struct error *err)
{
	const struct store *store = state->ctx->store;
	AUTO(arena) scratch = { 0 };
	struct str source;
	uint32_t time;

	if (!pyc_names_time(content, &time))
		return true;
	if (time != TREE_MTIME) {
		tree_remove(state->tree, file->path);
		return true;
	}
	const char *path = pyc_source_path(&scratch, file->path);
	const struct tree_entry *entry = path ? tree_follow(state->tree, path) : NULL;

	if (!entry || !S_ISREG(entry->mode) || origin_kind(entry->origin) == ORIGIN_RUN)
		return true;
	if (!content_read(&scratch, store, entry, &source, err))
		return false;
	return !pyc_check_by_hash(&scratch, content, source, &content) ||
	       tree_write_file(state->tree, store, file->path, 0644, file->origin, content, err);
}

/* The entries stay: they are the list of stashes, and may be all that leads to a commit. */
static struct str reflog_at(struct arena *arena, struct str reflog, int64_t epoch)
{
	AUTO(buf) out = { 0 };

	/* OLD NEW NAME <EMAIL> TIME ZONE, and after a tab the message. */
	for (struct str line, who, rest; str_next_line(&reflog, &line); buf_putc(&out, '\n')) {
		bool has_time = str_cut(line, '>', &who, &rest);

		str_take_until(&rest, "\t");
		buf_put_str(&out, who);
		if (has_time)
			buf_printf(&out, "> %" PRId64 " +0000%.*s", epoch, STR_ARG(rest));
	}
	return buf_keep(arena, &out);
}

/* crontab(1) writes "# (FILE installed on DATE)" as the second line. */
static struct str crontab_at(struct arena *arena, struct str table, int64_t epoch)
{
	const char *mark = " installed on ";
	struct str rest = table, line;

	str_next_line(&rest, &line);
	if (!str_next_line(&rest, &line) || !str_eat_prefix(&line, "# ("))
		return table;
	const char *date = memmem(line.ptr, line.len, mark, strlen(mark));

	if (!date)
		return table;
	return str_from(arena_printf(arena, "%.*s%s%s)\n%.*s", (int)(date - table.ptr), table.ptr,
				     mark, time_format(epoch).text, STR_ARG(rest)));
}

static bool tidy_file(struct image_state *state, const struct tree_entry *file, enum action action,
		      struct error *err)
{
	const struct store *store = state->ctx->store;
	struct str content = str_from("");
	AUTO(arena) scratch = { 0 };

	if (action != EMPTY && !content_read(&scratch, store, file, &content, err))
		return false;
	if (action == SETTLE_BYTECODE)
		return settle_bytecode(state, file, content, err);
	if (action == RESET_CRONTAB_DATE)
		content = crontab_at(&scratch, content, state->lock->epoch);
	if (action == RESET_REFLOG_DATES)
		content = reflog_at(&scratch, content, state->lock->epoch);
	if ((action == RESET_GIT_INDEX && !git_index_reset(&scratch, content, &content)) ||
	    (action == RESET_KEYSTORE_DATES &&
	     !keystore_set_dates(&scratch, content, state->lock->epoch, &content)))
		return true;
	return tree_write_file(state->tree, store, file->path, 0644, file->origin, content, err);
}

bool step_tidy(struct image_state *state, const struct entries *written, struct error *err)
{
	if (!state->format->cleans_up_after_steps)
		return true;
	vec_each (entry, written) {
		const struct rule *rule = rule_for((*entry)->path);

		if (rule && rule->action != REMOVE_AT_END &&
		    !tidy_file(state, *entry, rule->action, err))
			return false;
	}
	return true;
}

struct cleaning {
	struct image_state *state;
	struct arena scratch;
	struct entries entries;
	struct map
		earlier; /* a set of the digests that other stages' steps wrote; made if needed */
};

static void cleaning_release(struct cleaning *job)
{
	arena_release(&job->scratch);
}

static struct str content_key(const struct tree_entry *file)
{
	return (struct str){ (const char *)&file->content.digest, sizeof(struct digest) };
}

static bool was_written_earlier(struct cleaning *job, const struct tree_entry *file)
{
	bool is_made = job->earlier.used;

	for (size_t i = 0; !is_made && i < job->state->stage->index; i++) {
		const struct entries entries = tree_list(&job->scratch, job->state->stages[i].tree);

		vec_each (entry, &entries)
			if (origin_kind((*entry)->origin) == ORIGIN_RUN && (*entry)->content.size)
				map_put_str(&job->scratch, &job->earlier, content_key(*entry),
					    *entry);
	}
	return map_get_str(&job->earlier, content_key(file));
}

/* A step's part of the cache at @index goes, and so does a copy of another stage's cache. */
static void remove_cache(struct cleaning *job, size_t index)
{
	const char *cache = job->entries.items[index]->path;
	const struct tree_entry *copied = NULL;
	bool is_a_copy = origin_kind(job->entries.items[index]->origin) == ORIGIN_FILE;

	for (size_t i = index; i < job->entries.len; i++) {
		const struct tree_entry *entry = job->entries.items[i];

		if (!starts_with(entry->path, cache))
			break;
		if (!path_is_within(entry->path, cache))
			continue;
		if (origin_kind(entry->origin) == ORIGIN_RUN)
			tree_remove(job->state->tree, entry->path);
		else if (is_a_copy && !copied && entry->content.size)
			copied = entry;
	}
	if (copied && was_written_earlier(job, copied))
		tree_remove(job->state->tree, cache);
}

bool steps_clean_up(struct image_state *state, struct error *err)
{
	if (!state->format->cleans_up_after_steps || state->stage != plan_last_stage(state->plan))
		return true;
	AUTO(cleaning) job = { .state = state };
	bool has_conda = false;

	job.entries = tree_list(&job.scratch, state->tree);
	vec_each (entry, &job.entries)
		has_conda |= ends_with((*entry)->path, "/conda-meta");
	for (size_t i = 0; i < job.entries.len; i++) {
		const struct tree_entry *entry = job.entries.items[i];
		enum origin_kind kind = origin_kind(entry->origin);

		if (kind != ORIGIN_RUN && kind != ORIGIN_FILE && !S_ISDIR(entry->mode))
			continue;
		const struct rule *rule = rule_for(entry->path);

		if (rule && rule->action == REMOVE_AT_END && (has_conda || !rule->needs_conda))
			remove_cache(&job, i);
		else if (kind == ORIGIN_RUN && is_script_leftover(entry))
			tree_remove(state->tree, entry->path);
		else if (kind == ORIGIN_RUN && !generated_settle(state, entry, err))
			return false;
	}
	return true;
}
