#include "builder/dockerfile/instructions/transfer.h"

#include "base/text/path.h"
#include "builder/dockerfile/instructions/download.h"
#include "builder/dockerfile/instructions/local.h"
#include "builder/dockerfile/instructions/repository.h"
#include "builder/dockerfile/syntax/git_url.h"
#include "builder/dockerfile/syntax/values.h"
#include "builder/inputs/file/from_stage.h"
#include "oci/tree/content.h"

enum source_kind {
	SOURCE_PATH,
	SOURCE_URL,
	SOURCE_GIT
};

static enum source_kind kind_of(const char *source)
{
	if (git_url_is(source))
		return SOURCE_GIT;
	return source_is_http(source) ? SOURCE_URL : SOURCE_PATH;
}

static bool check_checksum(const char *checksum, enum source_kind kind, struct error *err)
{
	if (strchr(checksum, '$'))
		return true;
	if (kind == SOURCE_URL)
		return checksum_parse(checksum, &(struct digest){ 0 }, err);
	return consists_of(checksum, DIGITS "abcdef") ||
	       fail(err, FAULT_INPUT, "--checksum of a repository is a commit's id, or its start");
}

static bool check_source(const struct instruction *instruction, const char *source,
			 struct error *err)
{
	const char *checksum = instruction_flag(instruction, "checksum");
	enum source_kind kind = kind_of(source);
	AUTO(arena) scratch = { 0 };

	if (kind != SOURCE_PATH && instruction->keyword == KEYWORD_COPY) {
		fail(err, FAULT_INPUT, "COPY cannot take a URL");
		return fail_hint(err, "use ADD");
	}
	if (kind == SOURCE_GIT && !git_url_parse(&scratch, source, &(struct git_url){ 0 }, err))
		return false;
	if (checksum && (kind == SOURCE_PATH || instruction->args.len > 2))
		return fail(err, FAULT_INPUT, "--checksum goes with one source, a URL");
	return !checksum || check_checksum(checksum, kind, err);
}

static bool is_plain(const char *word, char escape)
{
	return !strpbrk(word, "$\"'") && !strchr(word, escape);
}

static bool read_exclusions(struct arena *arena, const struct instruction *instruction,
			    struct ignore_list *out, struct error *err)
{
	const struct strings patterns = instruction_flags(arena, instruction, "exclude");

	*out = (struct ignore_list){ 0 };
	vec_each (pattern, &patterns)
		if (!ignore_add(arena, out, str_from(*pattern), err))
			return fail_within(err, "--exclude");
	return true;
}

bool copy_check(struct arena *arena, const struct instruction *instruction, struct error *err)
{
	const char *chmod = instruction_flag(instruction, "chmod");
	struct ignore_list excluded;

	for (size_t i = 0; i + 1 < instruction->args.len; i++) {
		const char *source = instruction->args.items[i];

		if (!strpbrk(source, "$\"'") && !check_source(instruction, source, err))
			return false;
	}
	if (chmod && !strchr(chmod, '$') && !chmod_apply(chmod, &(uint32_t){ 0 }, err))
		return fail_within(err, "--chmod");
	return read_exclusions(arena, instruction, &excluded, err);
}

bool copy_may_download(const struct instruction *instruction)
{
	for (size_t i = 0; instruction->keyword == KEYWORD_ADD && i + 1 < instruction->args.len;
	     i++)
		if (strchr(instruction->args.items[i], '$') ||
		    strstr(instruction->args.items[i], "://"))
			return true;
	return false;
}

struct strings copy_plain_sources(struct arena *arena, const struct instruction *instruction,
				  char escape)
{
	struct strings sources = { 0 };

	for (size_t i = 0; i + 1 < instruction->args.len; i++) {
		const char *source = instruction->args.items[i];

		if (is_plain(source, escape) && kind_of(source) == SOURCE_PATH &&
		    !instruction_flag(instruction, "from") &&
		    !heredoc_parse(arena, str_from(source), &(struct heredoc){ 0 }))
			strings_push(arena, &sources, source);
	}
	return sources;
}

/* Leaves *@id alone for a name that the image lacks, as Docker does. */
static bool find_id(const struct evaluation *now, const char *file, struct str name, uint32_t *id,
		    uint32_t *group, struct error *err)
{
	struct str accounts, line = { 0 };
	uint64_t first = 0, second;

	if (!str_to_uint(name, 10, &first) && !str_is(name, "root")) {
		if (!tree_read_file(now->arena, now->state->tree, now->state->ctx->store, file,
				    &accounts, err))
			return false;
		line = accounts_find(accounts, 0, name);
		if (!str_to_uint(accounts_field(line, 2), 10, &first)) {
			evaluation_warn(now, "%s has no \"%.*s\", so its files are not given to it",
					file, STR_ARG(name));
			return true;
		}
	}
	if (!group || !str_to_uint(accounts_field(line, 3), 10, &second))
		second = first;
	if (first >= UINT32_MAX || second >= UINT32_MAX)
		return fail(err, FAULT_INPUT, "the id of \"%.*s\" is too large", STR_ARG(name));
	*id = first;
	if (group)
		*group = second;
	return true;
}

/* Unlike in USER, a number alone names the group too. */
static bool find_owner(const struct evaluation *now, const char *text, struct identity *out,
		       struct error *err)
{
	struct str user, group;

	*out = (struct identity){ 0 };
	str_cut(str_from(text), ':', &user, &group);
	return (!user.len || find_id(now, "/etc/passwd", user, &out->uid, &out->gid, err)) &&
	       (!group.len || find_id(now, "/etc/group", group, &out->gid, NULL, err));
}

bool apply_workdir(const struct evaluation *now, struct error *err)
{
	struct image_config *config = &now->state->config;
	struct identity owner;
	const char *path;

	if (!evaluate_word(now, now->instruction->args.items[0], &path, err) ||
	    !find_owner(now, config->user, &owner, err))
		return false;
	const struct tree_entry like = { .origin = origin_of(ORIGIN_FILE, now->line->name),
					 .mode = S_IFDIR | 0755,
					 .uid = owner.uid,
					 .gid = owner.gid };

	config->workdir = evaluate_path(now, path);
	return create_folders(now->state->tree, config->workdir, &like, err);
}

struct stage_copy {
	struct arena *arena;
	const struct tree *from;
	struct entries copied;
};

/* A package's files stay the package's, so that the SBOM lists what came along. */
static bool take_from_stage(void *context, struct tree_entry *entry, struct error *err UNUSED)
{
	struct stage_copy *stage_copy = context;
	const struct tree_entry *original = tree_find(stage_copy->from, entry->path);

	if (!S_ISDIR(entry->mode) && origin_survives_copy(original->origin)) {
		entry->origin = original->origin;
		vec_push(stage_copy->arena, &stage_copy->copied, original);
	}
	return true;
}

static bool copy_from_stage(const struct evaluation *now, struct copy copy, const char *name,
			    const char *source, struct error *err)
{
	const struct image_state *from;
	AUTO(arena) scratch = { 0 };

	if (!evaluate_source(now, name, &from, err))
		return false;
	struct stage_copy stage_copy = { .arena = &scratch, .from = from->tree };

	copy.from = from->tree;
	copy.take = take_from_stage;
	copy.context = &stage_copy;
	if (!copy_source(&copy, source, err)) {
		if (streq(err->reason, REASON_NO_SOURCE))
			error_set_hint(
				err, "the source starts from that stage's /, not from its WORKDIR");
		return fail_within(err, "--from=%s", name);
	}
	stage_inherit_owners(now->state, from, &stage_copy.copied);
	return true;
}

static bool copy_heredoc(const struct evaluation *now, struct copy copy, const char *name,
			 struct error *err)
{
	struct tree_entry file = { .mode = S_IFREG | 0644 };
	const char *text = "";

	vec_each (heredoc, &now->instruction->heredocs) {
		if (!streq(heredoc->name, name))
			continue;
		text = heredoc_content(now->arena, heredoc);
		if (!heredoc->is_quoted &&
		    !expand_heredoc(&now->variables->expander, text, &text, err))
			return false;
	}
	copy.unpacks = false;
	return content_set(copy.store, &file, str_from(text), err) &&
	       copy_one_file(&copy, &file, name, err);
}

static bool copy_word(const struct evaluation *now, const struct copy *copy, const char *word,
		      struct error *err)
{
	const char *from = instruction_flag(now->instruction, "from"), *source;
	struct heredoc heredoc;

	if (now->instruction->heredocs.len && heredoc_parse(now->arena, str_from(word), &heredoc))
		return copy_heredoc(now, *copy, heredoc.name, err);
	if (!evaluate_word(now, word, &source, err) || !check_source(now->instruction, source, err))
		return false;

	if (kind_of(source) == SOURCE_GIT)
		return repository_copy(now, *copy, source, err);
	if (kind_of(source) == SOURCE_URL)
		return download_copy(now, *copy, source, err);
	const struct context_folder *folder = evaluate_folder(now, from);

	return folder ? local_copy(now, folder, *copy, source, err)
		      : copy_from_stage(now, *copy, from, source, err);
}

static const char *destination_of(const struct evaluation *now, const char *written)
{
	bool is_folder = !*written || ends_with(written, "/") || streq(path_name(written), ".");

	return arena_printf(now->arena, "%s%s", evaluate_path(now, written), is_folder ? "/" : "");
}

bool apply_copy(const struct evaluation *now, struct error *err)
{
	const struct instruction *instruction = now->instruction;
	size_t sources = instruction->args.len - 1;
	struct copy copy = {
		.store = now->state->ctx->store,
		.to = now->state->tree,
		.origin = origin_of(ORIGIN_FILE, now->line->name),
		.keeps_parents = instruction_switch(instruction, "parents", false),
		.unpacks = instruction_switch(instruction, "unpack",
					      instruction->keyword == KEYWORD_ADD),
	};
	const char *destination, *chown;
	struct identity owner;

	if (!evaluate_word(now, instruction->args.items[sources], &destination, err) ||
	    !evaluate_flag(now, "chown", &chown, err) ||
	    !evaluate_flag(now, "chmod", &copy.chmod, err))
		return false;
	if (!find_owner(now, chown, &owner, err) ||
	    !read_exclusions(now->arena, instruction, &copy.exclude, err))
		return false;
	copy.destination = destination_of(now, destination);
	copy.owner = chown ? &owner : NULL;
	for (size_t i = 0; i < sources; i++)
		if (!copy_word(now, &copy, instruction->args.items[i], err))
			return false;
	const struct tree_entry *result = tree_follow(copy.to, copy.destination);

	if (sources > 1 && result && !S_ISDIR(result->mode))
		evaluation_warn(now, "each source replaced the one before; for a folder, write %s/",
				destination);
	return true;
}
