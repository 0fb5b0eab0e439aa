#include "mirrors/retrieval.h"

#include "base/text/units.h"
#include "mirrors/request.h"

#include <inttypes.h>
#include <sys/random.h>
#include <time.h>

#define FIRST_PAUSE_SECONDS 0.25
#define LONGEST_PAUSE_SECONDS 60
#define MOST_RESUMES 32
#define HINT_MIRROR_DOWN "try again later, or check the mirror's urls and proxy: `imgbuild mirrors`"

/* What came of one URL, from the least telling to the most. */
enum outcome {
	OUTCOME_NONE,
	OUTCOME_MISSING,
	OUTCOME_STATUS,
	OUTCOME_FAILED,
	OUTCOME_REJECTED,
	OUTCOME_FATAL, /* our own trouble, such as a full disk, which no other source would mend */
	OUTCOME_DONE,
};

struct attempt {
	enum outcome outcome;
	bool may_pass;
	struct http_response response;
	const char *url, *final_url;
	struct error error;
};

static void attempt_release(struct attempt *attempt)
{
	error_release(&attempt->error);
}

struct run {
	struct arena *arena;
	const struct retrieval *retrieval;
	uint64_t delivered; /* to the sink, and not rewound */
	struct attempt best;
	struct strings history; /* a line for each URL's last outcome */
	double pause;		/* the longest that Retry-After asked for in this round */

	/* The request under way. */
	struct http_response response;
	bool expects_first_byte;
};

static void run_release(struct run *run)
{
	attempt_release(&run->best);
}

bool status_is_missing(long status)
{
	return status == 404 || status == 410;
}

bool fail_status(const struct mirror *mirror, const struct http_response *response,
		 struct error *err)
{
	const char *variable = mirror->token_env ?: mirror->password_env;

	if (status_is_missing(response->status))
		return fail(err, FAULT_UNAVAILABLE, "not found");
	fail(err, FAULT_UNAVAILABLE, "the server answered %ld", response->status);
	if (http_status_may_pass(response->status))
		return fail_hint(err, HINT_MIRROR_DOWN);
	if (response->status != 401 && response->status != 403)
		return false;
	err->reason = REASON_FORBIDDEN;
	if (variable)
		return fail_hint(err, "check the secret in %s", variable);
	return fail_hint(err,
			 "if it needs credentials, give the mirror \"%s\" a token_env, or a "
			 "username and password_env, in the mirrors file",
			 mirror->name);
}

static bool rewind_sink(struct run *run)
{
	if (run->delivered && !run->retrieval->rewind)
		return false;
	if (run->delivered)
		run->retrieval->rewind(run->retrieval->request.sink.context);
	run->delivered = 0;
	return true;
}

/* A server may answer a request for the rest with the whole. */
static bool join_parts(struct run *run, struct error *err)
{
	const char *range = http_header(&run->response, "content-range") ?: "";
	const char *expected = arena_printf(run->arena, "bytes %" PRIu64 "-", run->delivered);

	if (run->response.status == 206 ? starts_with(range, expected) : rewind_sink(run))
		return true;
	return fail(err, FAULT_UNAVAILABLE, "the download broke off and cannot be resumed");
}

static bool deliver(void *context, const void *bytes, size_t len, struct error *err)
{
	struct run *run = context;
	const struct http_request *request = &run->retrieval->request;
	uint64_t max_size = request->max_size ?: HTTP_DEFAULT_MAX_SIZE;

	if (run->expects_first_byte && run->delivered && !join_parts(run, err))
		return false;
	run->expects_first_byte = false;
	if (!run->delivered && run->retrieval->begin)
		run->retrieval->begin(request->sink.context, &run->response);
	if (run->delivered + len > max_size)
		return fail(err, FAULT_REJECTED, "the server sent more than %s",
			    size_format(max_size).text);
	run->delivered += len;
	return sink_write(request->sink, bytes, len, err);
}

static bool asks_for_range(const struct http_request *request)
{
	vec_each (header, &request->headers)
		if (starts_with(*header, "Range:"))
			return true;
	return false;
}

/* A server may send less of a file than it was asked for, and says so only in Content-Range. */
static bool is_incomplete(const struct run *run)
{
	struct str range = str_from(http_header(&run->response, "content-range")), part, total;
	uint64_t size;

	if (run->response.status != 206 || asks_for_range(&run->retrieval->request))
		return false;
	return str_cut(range, '/', &part, &total) && str_to_uint(total, 10, &size) &&
	       size != run->delivered;
}

/* Turns @request into one for the rest of what @broken began, if that can be done safely. */
static bool ask_for_rest(struct run *run, const struct http_response *broken,
			 struct http_request *request)
{
	const struct http_request *original = &run->retrieval->request;
	const char *version = http_header(broken, "etag") ?: http_header(broken, "last-modified");

	if (version && starts_with(version, "W/"))
		version = NULL;
	if ((original->method && !streq(original->method, "GET")) || asks_for_range(original))
		return false;
	if (http_header(broken, "content-encoding") || (!version && !run->retrieval->is_pinned))
		return false;
	request->allows_compression = false;
	request->headers = (struct strings){ 0 };
	strings_extend(run->arena, &request->headers, &original->headers);
	strings_pushf(run->arena, &request->headers, "Range: bytes=%" PRIu64 "-", run->delivered);
	if (version)
		strings_pushf(run->arena, &request->headers, "If-Range: %s", version);
	return true;
}

/* Sends one request, and more for as long as each gets further than the last. */
static bool download(struct run *run, struct attempt *attempt)
{
	const struct retrieval *retrieval = run->retrieval;
	struct http_request request = retrieval->request;
	struct http_response *response = &run->response;

	request.url = attempt->url;
	if (request.sink.write)
		request.sink = (struct sink){ deliver, run };
	for (int resumes = 0;; resumes++) {
		uint64_t before = run->delivered;

		run->expects_first_byte = true;
		if (request_send(run->arena, retrieval->fetcher, retrieval->mirror, &request,
				 response, &attempt->final_url, &attempt->error)) {
			if (!is_incomplete(run))
				break;
			fail(&attempt->error, FAULT_UNAVAILABLE, "the server sent only a part");
			if (!resumes) /* nothing says that it is the first part */
				return false;
		}
		if (attempt->error.fault != FAULT_UNAVAILABLE || run->delivered <= before ||
		    resumes == MOST_RESUMES || !ask_for_rest(run, response, &request))
			return false;
	}
	if (!attempt->error.fault)
		return true;

	/* It was resumed, so the first failure stands unless the rest came. */
	if (response->status / 100 != 2 || run->expects_first_byte)
		return false;
	error_release(&attempt->error);
	response->status = 200;
	return true;
}

static double requested_pause(const struct http_response *response)
{
	const char *value = http_header(response, "retry-after");
	uint64_t seconds;
	int64_t date;

	if (value && str_to_uint(str_from(value), 10, &seconds))
		return (double)seconds;
	return value && time_parse_rfc2822(value, &date) ? (double)(date - time(NULL)) : 0;
}

static void classify_status(struct run *run, struct attempt *attempt)
{
	long status = attempt->response.status;
	double pause = requested_pause(&attempt->response);

	attempt->outcome = status_is_missing(status) ? OUTCOME_MISSING : OUTCOME_STATUS;
	attempt->may_pass = http_status_may_pass(status) && pause <= LONGEST_PAUSE_SECONDS;
	if (attempt->may_pass && pause > run->pause)
		run->pause = pause;
	fail_status(run->retrieval->mirror, &attempt->response, &attempt->error);
}

static void try_url(struct run *run, struct attempt *attempt, bool is_first_round)
{
	const struct retrieval *retrieval = run->retrieval;
	bool is_whole = download(run, attempt);

	attempt->response = run->response;
	if (is_whole && attempt->response.status / 100 != 2) {
		classify_status(run, attempt);
		return;
	}
	if (is_whole && (!retrieval->finish ||
			 retrieval->finish(retrieval->request.sink.context, &attempt->error))) {
		attempt->outcome = OUTCOME_DONE;
		return;
	}
	enum fault fault = attempt->error.fault;

	if (fault == FAULT_SYSTEM || !rewind_sink(run))
		attempt->outcome = OUTCOME_FATAL;
	else
		attempt->outcome = fault == FAULT_REJECTED ? OUTCOME_REJECTED : OUTCOME_FAILED;

	/*
	 * Wrong bytes get a second chance, in case they were damaged on the way. A failure with a
	 * reason, such as --offline or an untrusted certificate, would only come again.
	 */
	attempt->may_pass =
		!starts_with(attempt->url, "file:") &&
		(is_whole ? is_first_round : fault == FAULT_UNAVAILABLE && !attempt->error.reason);
}

static void remember(struct run *run, struct attempt *attempt)
{
	AUTO(error) ignored = { 0 };
	struct url parsed;

	if (attempt->outcome != OUTCOME_DONE &&
	    url_parse(run->arena, attempt->url, &parsed, &ignored)) {
		const char *line =
			arena_printf(run->arena, "%s: %s", parsed.shown, attempt->error.message);

		report(run->retrieval->fetcher->reporter, REPORT_DETAIL, "%s", line);
		if (!strings_contain(&run->history, line))
			strings_push(run->arena, &run->history, line);
	}
	if (attempt->outcome <= run->best.outcome)
		return;
	attempt_release(&run->best);
	run->best = *attempt;
	attempt->error = (struct error){ 0 };
}

static bool is_over(const struct run *run)
{
	return run->best.outcome >= OUTCOME_FATAL;
}

/* True if the source deserves another round. */
static bool try_source(struct run *run, const struct source *source, bool is_first_round)
{
	const char *urls[] = { source->url, source->fallback };
	bool may_pass = false;

	for (size_t i = 0; i < ARRAY_LEN(urls) && !is_over(run); i++) {
		AUTO(attempt) attempt = { .url = urls[i] };

		if (!attempt.url)
			continue;
		try_url(run, &attempt, is_first_round);
		bool is_down = attempt.may_pass && attempt.outcome != OUTCOME_REJECTED;

		if (is_down)
			*run->retrieval->mirror->failing |= source->bit;
		else if (attempt.outcome == OUTCOME_DONE)
			*run->retrieval->mirror->failing &= ~source->bit;
		may_pass |= attempt.may_pass;
		remember(run, &attempt);
		if (is_down || attempt.outcome == OUTCOME_FAILED)
			break;
	}
	return may_pass;
}

/* The jitter keeps the builds that one outage hit from all returning at once. */
static void pause_before(struct run *run, uint64_t round)
{
	uint8_t noise = 0;

	(void)!getrandom(&noise, sizeof(noise), 0);
	double seconds = FIRST_PAUSE_SECONDS * (double)(1U << (round - 1)) * (1 + noise / 512.0);

	if (seconds > LONGEST_PAUSE_SECONDS)
		seconds = LONGEST_PAUSE_SECONDS;
	if (seconds < run->pause)
		seconds = run->pause;
	run->pause = 0;
	report(run->retrieval->fetcher->reporter, REPORT_PROGRESS,
	       "mirror \"%s\": %s; trying again in %.1f s", run->retrieval->mirror->name,
	       run->best.error.message, seconds);
	struct timespec left = { (time_t)seconds, (long)(seconds * 1e9) % 1000000000 };

	while (nanosleep(&left, &left) != 0)
		;
}

struct sources {
	VEC_OF(const struct source *);
};

/* A server that failed another download goes last, so that it holds up only one. */
static struct sources order_sources(struct arena *arena, const struct retrieval *retrieval)
{
	uint64_t failing = *retrieval->mirror->failing;
	struct sources order = { 0 };

	vec_each (source, &retrieval->sources)
		if (!(source->bit & failing))
			vec_push(arena, &order, source);
	vec_each (source, &retrieval->sources)
		if (source->bit & failing)
			vec_push(arena, &order, source);
	return order;
}

/* A message that has a URL in it already is not said again. */
static void describe_attempts(const struct run *run, struct error *err)
{
	struct strings lines = { 0 };

	vec_each (line, &run->history)
		if (!strstr(err->message, "://") || !ends_with(*line, err->message))
			strings_push(run->arena, &lines, *line);
	if (lines.len)
		error_set_detail(err, "%s", strings_join(run->arena, &lines, "\n"));
}

bool retrieval_run(struct arena *arena, const struct retrieval *retrieval, struct retrieved *out,
		   struct error *err)
{
	AUTO(run) run = { arena, retrieval, .best.response.status = 404 };
	struct sources pending = order_sources(arena, retrieval);

	for (uint64_t round = 0; pending.len && round <= retrieval->mirror->retries; round++) {
		struct sources again = { 0 };

		if (round)
			pause_before(&run, round);
		vec_each (source, &pending)
			if (try_source(&run, *source, round == 0))
				vec_push(arena, &again, *source);
		pending = is_over(&run) ? (struct sources){ 0 } : again;
	}
	*out = (struct retrieved){ run.best.response, run.best.final_url,
				   strings_join(arena, &run.history, "\n") };
	if (run.best.outcome == OUTCOME_DONE || run.best.outcome <= OUTCOME_STATUS)
		return true;
	error_move(err, &run.best.error);
	describe_attempts(&run, err);
	return err->fault == FAULT_UNAVAILABLE && !err->hint && fail_hint(err, HINT_MIRROR_DOWN);
}

static uint64_t failing_bit(size_t number)
{
	return number < 64 ? (uint64_t)1 << number : 0;
}

void retrieval_add_vendors(struct arena *arena, struct retrieval *retrieval, const char *path)
{
	const struct urls *vendors = &retrieval->mirror->vendors;

	for (size_t i = 0; i < vendors->len; i++)
		vec_push(arena, &retrieval->sources,
			 { url_join(arena, vendors->items[i].text, path), .bit = failing_bit(i) });
}

void retrieval_add_urls(struct arena *arena, struct retrieval *retrieval, const char *path,
			const char *fallback)
{
	const struct urls *urls = &retrieval->mirror->urls;

	for (size_t i = 0; i < urls->len; i++) {
		size_t number = (retrieval->first_url + i) % urls->len;
		const char *folder = url_join(arena, urls->items[number].text, "");

		vec_push(arena, &retrieval->sources,
			 { path ? arena_printf(arena, "%s%s", folder, path) : NULL,
			   fallback ? arena_printf(arena, "%s%s", folder, fallback) : NULL,
			   failing_bit(retrieval->mirror->vendors.len + number) });
	}
}

void retrieval_add_match(struct arena *arena, struct retrieval *retrieval, const char *path,
			 const char *url)
{
	const struct mirror *mirror = retrieval->mirror;

	if (!path) {
		if (mirror->urls.len || mirror->is_public_only)
			vec_push(arena, &retrieval->sources, { .url = url });
	} else if ((*path && *path != '?') || ends_with(url, "/")) {
		retrieval_add_urls(arena, retrieval, path, NULL);
	} else { /* the prefix itself, which may be a file */
		vec_each (base, &mirror->urls)
			vec_push(arena, &retrieval->sources,
				 { .url = arena_printf(arena, "%s%s", base->text, path) });
	}
}
