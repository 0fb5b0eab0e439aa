#include "provenance/scores/report.h"

#include "base/io/archive.h"
#include "base/io/file.h"
#include "base/text/text.h"
#include "provenance/scores/format.h"

#include <sys/mman.h>

#define MAX_MEMBER_SIZE GIB

static const struct report_format *const formats[] = {
	&terminal_bench_format,
	&harbor_format,
	&swe_bench_format,
	&inspect_format,
};

/* Python writes NaN for a missing figure, and a transcript may hold a NUL. JSON has neither. */
static bool parse_python_json(struct str text, cJSON **out, struct error *err)
{
	AUTO(buf) plain = { 0 };
	bool in_string = false;

	while (text.len) {
		buf_put_str(&plain, str_take_until(&text, in_string ? "\"\\" : "\"NI-"));
		if (in_string && str_eat_prefix(&text, "\\u0000")) {
			buf_puts(&plain, "\\ufffd");
		} else if (!in_string &&
			   (str_eat_prefix(&text, "NaN") || str_eat_prefix(&text, "Infinity") ||
			    str_eat_prefix(&text, "-Infinity"))) {
			buf_puts(&plain, "null");
		} else if (text.len) {
			size_t len = *text.ptr == '\\' && text.len > 1 ? 2 : 1;

			in_string ^= *text.ptr == '"';
			buf_append(&plain, text.ptr, len);
			text = str_skip(text, len);
		}
	}
	return json_parse(buf_str(&plain), out, err);
}

static bool read_member(struct archive_reader *reader, const char *name, cJSON **out,
			struct error *err)
{
	AUTO(buf) text = { 0 };

	json_release(out); /* Inspect appends a new one when it rewrites a log */
	*out = NULL;
	return (archive_stream(reader, MAX_MEMBER_SIZE, buf_sink(&text), err) &&
		parse_python_json(buf_str(&text), out, err)) ||
	       fail_within(err, "its %s", name);
}

/* Inspect's .eval is a zip, whose header and reductions make up the log without its samples. */
static bool unpack_log(struct str content, cJSON **out, struct error *err)
{
	AUTO_FD fd = memfd_create("report", MFD_CLOEXEC);
	AUTO(archive_reader) reader = { 0 };
	const struct archive_member *member;
	AUTO_JSON reductions = NULL;

	if (fd < 0)
		return fail_errno(err, "cannot make a file in memory");
	if (!fd_write_all(fd, content.ptr, content.len, err) ||
	    !archive_open(&reader, (struct extent){ .fd = fd, .size = content.len }, err))
		return false;
	do {
		if (!archive_next(&reader, &member, err))
			return false;
		const char *name = member ? member->path : NULL;

		if (streq(name, "header.json") && !read_member(&reader, "header.json", out, err))
			return false;
		if (streq(name, "reductions.json") &&
		    !read_member(&reader, "reductions.json", &reductions, err))
			return false;
	} while (member);
	if (!cJSON_IsObject(*out))
		return fail_unfinished(err, "the log has no header.json");
	if (!json_get(*out, "reductions")) {
		json_add(*out, "reductions", reductions);
		reductions = NULL;
	}
	return true;
}

static bool is_inspect_archive(struct str content)
{
	if (!str_eat_prefix(&content, "PK\3\4"))
		return false;
	return str_contains(content, "_journal/start.json") ||
	       (str_contains(content, "header.json") && str_contains(content, "summaries.json"));
}

/* Sets no format for text that is no harness's JSON, which is not an error. */
static bool parse_text(struct str content, const struct report_format **format, cJSON **out,
		       struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(error) problem = { 0 };
	struct str text;
	bool is_text = text_decode(&scratch, content, &text, &problem);

	text = str_trim(is_text ? text : content);
	if (!text.len || *text.ptr != '{')
		return true;
	bool is_json = is_text && parse_python_json(text, out, &problem);

	for (size_t i = 0; i < ARRAY_LEN(formats) && !*format; i++) {
		const char *const *marks = formats[i]->marks;

		if (is_json ? formats[i]->recognises(*out)
			    : str_contains(text, marks[0]) && str_contains(text, marks[1]))
			*format = formats[i];
	}
	if (is_json || !*format)
		return true;
	error_move(err, &problem);
	return fail_within(err, "a report of %s that is cut short or damaged", (*format)->name);
}

bool harness_report_parse(struct arena *arena, const char *path, struct str content,
			  struct harness_report *out, struct error *err)
{
	const struct report_format *format = is_inspect_archive(content) ? &inspect_format : NULL;
	AUTO_JSON document = NULL;

	*out = (struct harness_report){ .path = path };
	if (format ? !unpack_log(content, &document, err)
		   : !parse_text(content, &format, &document, err))
		return false;
	if (!format)
		return true;
	out->format = format->name;
	if (!format->read(arena, document, out, err))
		return false;
	return out->offers.len ||
	       fail(err, FAULT_INPUT, "this report of %s has no score", format->name);
}

bool harness_report_choose(const struct harness_report *report, const char *metric,
			   struct score *out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings names = { 0 };
	size_t matches = 0;

	vec_each (offer, &report->offers) {
		strings_push(&scratch, &names, offer->score.metric);
		if (metric ? streq(metric, offer->score.metric) : offer->is_headline) {
			*out = offer->score;
			matches++;
		}
	}
	if (matches != 1) {
		fail(err, FAULT_USAGE, "it does not have exactly one %s",
		     metric ? "such metric" : "main score");
		return fail_hint(err, "add --metric with one of: %.2000s",
				 strings_join(&scratch, &names, ", "));
	}
	return out->tests || fail(err, FAULT_INPUT, "no task ran, so it has no score");
}
