#include "builder/inputs/secrets.h"

#include "base/text/path.h"
#include "oci/tree/filter.h"

#include <sys/param.h>

#define BASE62 LETTERS DIGITS
#define BASE64URL BASE62 "_-"
#define OVERLAP 1024	  /* more than any pattern needs, so that none is cut by a chunk's end */
#define SHORTEST_TOKEN 20 /* with its prefix */
#define STRIDE 4	  /* divides that */
#define MOST_SHOWN 20
#define MAX_GENERATED_SIZE (64 * KIB)
#define SHORTEST_RANDOM_WORD 16

/* A prefix and a run of these characters, whose length sets it apart from ordinary words. */
static const struct token {
	const char *prefix, *characters;
	size_t least, most;
	const char *kind;
} tokens[] = {
	{ "AKIA", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16, 16, "an AWS access key" },
	{ "ASIA", "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16, 16, "an AWS access key" },
	{ "AIza", BASE64URL, 35, 35, "a Google API key" },
	{ "ghp_", BASE62, 36, 255, "a GitHub token" },
	{ "gho_", BASE62, 36, 255, "a GitHub token" },
	{ "ghs_", BASE62, 36, 255, "a GitHub token" },
	{ "ghu_", BASE62, 36, 255, "a GitHub token" },
	{ "github_pat_", BASE62 "_", 82, 255, "a GitHub token" },
	{ "glpat-", BASE64URL, 20, 255, "a GitLab token" },
	{ "hf_", LETTERS, 34, 34, "a Hugging Face token" },
	{ "npm_", BASE62, 36, 36, "an npm token" },
	{ "pypi-AgE", BASE64URL, 50, SIZE_MAX, "a PyPI token" },
	{ "sk-ant-", BASE64URL, 80, SIZE_MAX, "an Anthropic API key" },
	{ "sk-proj-", BASE64URL, 80, SIZE_MAX, "an OpenAI API key" },
	{ "sk_live_", BASE62, 24, 255, "a Stripe key" },
	{ "xoxb-", BASE62 "-", 40, 255, "a Slack token" },
	{ "xoxp-", BASE62 "-", 40, 255, "a Slack token" },
	{ "AGE-SECRET-KEY-1", BASE62, 58, 58, "a private key" },
};

/* Moves @rest past the next @needle. */
static bool seek(struct str *rest, const char *needle)
{
	const char *at = rest->len ? memmem(rest->ptr, rest->len, needle, strlen(needle)) : NULL;

	if (at)
		*rest = str_skip(*rest, at - rest->ptr + strlen(needle));
	return at != NULL;
}

/* Code that handles keys names the armour too, so a line of base64 must follow it. */
static bool has_private_key(struct str rest)
{
	while (seek(&rest, " PRIVATE KEY")) {
		struct str body = rest;

		str_eat_prefix(&body, " BLOCK");
		if (!str_eat_prefix(&body, "-----"))
			continue;
		body.len = body.len < 256 ? body.len : 256;
		while (str_take_until(&body, BASE62 "+/").len)
			if (str_take(&body, BASE62 "+/").len >= 60)
				return true;
	}
	return false;
}

static bool is_base62(char character)
{
	return (unsigned)((character | 0x20) - 'a') < 26 || (unsigned)(character - '0') < 10;
}

static bool starts_with_token(struct str rest, const struct token *token)
{
	if (*rest.ptr != *token->prefix || !str_eat_prefix(&rest, token->prefix))
		return false;
	rest.len = MIN(rest.len, OVERLAP / 2);
	struct str body = str_take(&rest, token->characters);

	if (body.len < token->least || body.len > token->most || (rest.len && is_base62(*rest.ptr)))
		return false;
	return !str_eat_suffix(&body, "EXAMPLE"); /* as keys end in AWS's own documentation */
}

static const struct token *token_at(struct str text, size_t start)
{
	const char before = start ? text.ptr[start - 1] : ' ';

	if (is_base62(before) || before == '+' || before == '/')
		return NULL;
	for (size_t i = 0; i < ARRAY_LEN(tokens); i++)
		if (starts_with_token(str_skip(text, start), &tokens[i]))
			return &tokens[i];
	return NULL;
}

/* Of STRIDE bytes. A branch for each could not be predicted in a binary file. */
static bool are_token_characters(const char *text)
{
	static const bool table[256] = {
		['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true,
		['_'] = true,	      ['-'] = true,
	};
	const unsigned char *bytes = (const unsigned char *)text;

	return table[bytes[0]] & table[bytes[1]] & table[bytes[2]] & table[bytes[3]];
}

/*
 * Looks first at where the shortest token would end, and works backwards. A byte that no token has
 * rules out all before it, so most bytes are never read.
 */
static const struct token *find_token(struct str text)
{
	for (size_t start = 0; start + SHORTEST_TOKEN <= text.len;) {
		size_t run = start + SHORTEST_TOKEN;

		while (run > start && are_token_characters(text.ptr + run - STRIDE))
			run -= STRIDE;
		if (run > start) {
			start = run - STRIDE + 1;
			continue;
		}
		const struct token *token = token_at(text, start);

		if (token)
			return token;
		while (start < text.len && is_base62(text.ptr[start]))
			start++;
		start++;
	}
	return NULL;
}

/* What kind of secret @text holds, such as "a private key", or NULL. */
static const char *secret_find(struct str text)
{
	const struct token *token = find_token(text);

	if (token)
		return token->kind;
	return has_private_key(text) ? "a private key" : NULL;
}

struct search {
	struct buf window;
	const char *kind;
};

static void search_release(struct search *search)
{
	buf_release(&search->window);
}

static bool search_chunk(void *context, const void *bytes, size_t len, struct error *err UNUSED)
{
	struct search *search = context;
	struct buf *window = &search->window;

	buf_append(window, bytes, len);
	search->kind = search->kind ?: secret_find(buf_str(window));
	if (window->len > OVERLAP) {
		memmove(window->data, window->data + window->len - OVERLAP, OVERLAP);
		buf_truncate(window, OVERLAP);
	}
	return true;
}

static bool is_allowed(const struct strings *allowed, const char *path)
{
	vec_each (pattern, allowed)
		if (path_matches(*pattern, path) || path_is_within(path, *pattern))
			return true;
	return false;
}

static bool is_searched(const struct strings *allowed, const struct tree_entry *entry)
{
	return S_ISREG(entry->mode) &&
	       (entry->origin->kind == ORIGIN_FILE || entry->origin->kind == ORIGIN_RUN) &&
	       !is_allowed(allowed, entry->path);
}

static int character_class(char character)
{
	return strchr(DIGITS, character) ? 0 : strchr(LOWERCASE, character) ? 1 : 2;
}

/* A random word changes between digits, small letters and capitals far more often than a name. */
static bool has_random_word(struct str text)
{
	while (str_take_until(&text, BASE62).len || text.len) {
		struct str word = str_take(&text, BASE62);
		size_t changes = 0;

		for (size_t i = 1; i < word.len; i++)
			changes += character_class(word.ptr[i]) != character_class(word.ptr[i - 1]);
		if (word.len >= SHORTEST_RANDOM_WORD && 3 * changes >= word.len)
			return true;
	}
	return false;
}

static bool has_random_password(struct str text)
{
	for (struct str line; str_next_line(&text, &line);) {
		struct str name = str_take_until(&line, ":=");

		if ((str_contains(name, "pass") || str_contains(name, "secret")) &&
		    has_random_word(line))
			return true;
	}
	return false;
}

/* ucf keeps a copy of each configuration file, which anyone may read. */
static bool may_hold_secret(const struct tree_entry *file)
{
	if (!S_ISREG(file->mode) || !file->content.size || file->content.size > MAX_GENERATED_SIZE)
		return false;
	return !(file->mode & S_IROTH) || path_is_within(file->path, "/etc") ||
	       path_is_within(file->path, "/var/lib/ucf");
}

static bool looks_secret(const struct tree_entry *file, struct str content)
{
	const struct strings telling = STRINGS("cookie", "key", "secret", "seed", "token");
	const bool is_private = !(file->mode & S_IROTH);

	if (secret_find(content))
		return true;
	vec_each (word, &telling)
		if (is_private && strcasestr(path_name(file->path), *word))
			return true;
	if (memchr(content.ptr, '\0', content.len))
		return false;
	return is_private ? has_random_word(content) : has_random_password(content);
}

/* Only a warning, since nothing in the recipe is at fault and the test is a guess. */
static bool warn_of_generated(const struct build_context *ctx, const struct entries *entries,
			      const struct strings *allowed, struct error *err)
{
	vec_each (item, entries) {
		const struct tree_entry *file = *item;
		AUTO(arena) scratch = { 0 };
		struct str content;

		if (file->origin->kind != ORIGIN_SCRIPTS || !may_hold_secret(file) ||
		    is_allowed(allowed, file->path))
			continue;
		if (!content_read(&scratch, ctx->store, file, &content, err))
			return false;
		if (looks_secret(file, content))
			report(ctx->reporter, REPORT_WARNING,
			       "%s seems to hold a secret that a package's script generated, which "
			       "every container would share; list it in remove or allow_secrets",
			       file->path);
	}
	return true;
}

static bool search_file(const struct store *store, const struct tree_entry *file, const char **kind,
			struct error *err)
{
	AUTO(search) search = { 0 };

	if (!content_stream(store, file, (struct sink){ search_chunk, &search }, err))
		return false;
	*kind = search.kind;
	return true;
}

static bool holds_secret(void *store, const struct tree_entry *file, bool *out, struct error *err)
{
	const char *kind;

	if (!search_file(store, file, &kind, err))
		return false;
	*out = kind != NULL;
	return true;
}

bool secrets_check(const struct build_context *ctx, const struct tree *tree,
		   const struct strings *allowed, struct error *err)
{
	const struct content_filter filter = { .name = "search for secrets 3",
					       .test = holds_secret,
					       .context = (void *)ctx->store,
					       .store = ctx->store,
					       .jobs = ctx->jobs,
					       .ignore_cache = ctx->ignore_cache };
	AUTO(arena) scratch = { 0 };
	struct entries entries = tree_list(&scratch, tree), searched = { 0 }, found;
	struct strings findings = { 0 };

	vec_each (entry, &entries)
		if (is_searched(allowed, *entry))
			vec_push(&scratch, &searched, *entry);
	if (!warn_of_generated(ctx, &entries, allowed, err) ||
	    !content_filter_run(&scratch, &filter, &searched, &found, err))
		return false;
	for (size_t i = 0; i < found.len && i < MOST_SHOWN; i++) {
		const char *kind;

		if (!search_file(ctx->store, found.items[i], &kind, err))
			return false;
		strings_pushf(&scratch, &findings, "%s, from %s, holds %s", found.items[i]->path,
			      found.items[i]->origin->text, kind ?: "a secret");
	}
	if (!findings.len)
		return true;
	fail(err, FAULT_REJECTED, "%s", findings.items[0]);
	err->reason = "secret";
	if (findings.len > 1)
		error_set_detail(
			err, "%s",
			strings_join(&scratch,
				     &(struct strings){ findings.items + 1, findings.len - 1 },
				     "\n"));
	return fail_hint(err, "give secrets to the container when it runs; if this one is meant to "
			      "be public, list its path in allow_secrets in [image]");
}
