/* What a step sends the recorder, what a forge sends it, and a lock's list of answers. */
#include "builder/inputs/step/git_index.h"
#include "mirrors/git/protocol.h"
#include "mirrors/recorder/answer.h"
#include "mirrors/recorder/dns.h"
#include "mirrors/recorder/server.h"
#include "mirrors/recorder/tokens.h"
#include "tests/fuzz/harness.h"

#define BODY_SIZE 1000

/* The lines are the host, the target and the range. */
static void fuzz_request(struct arena *arena, struct str input, struct error *err)
{
	struct server_request request = { .method = "GET", .scheme = "https" };
	struct server_reply reply = { .status = 200, .size = BODY_SIZE, .fd = -1 };
	struct url url;

	request.host = take_line(arena, &input);
	request.target = take_line(arena, &input);
	if (accepted(server_request_url(arena, &request, &url, err), err))
		assert(!url_is_file(&url));
	token_parameter(arena, str_from(request.target));
	server_reply_narrow(arena, &reply, take_line(arena, &input));
	assert(reply.offset <= BODY_SIZE && reply.size <= BODY_SIZE - reply.offset);
}

static void fuzz_answers(struct arena *arena, struct str input, struct error *err)
{
	struct answers answers, again;

	if (!accepted(answers_parse(arena, input, &answers, err), err))
		return;
	require(answers_parse(arena, answers_format(arena, &answers), &again, err), err);
	assert(again.len == answers.len);
}

static void fuzz_git(struct arena *arena, struct str input, struct error *err)
{
	struct git_refs refs, again;
	struct git_request request;
	struct str index;

	accepted(git_request_parse(arena, input, &request, err), err);
	if (git_index_reset(arena, input, &index))
		assert(index.len == input.len);
	if (!accepted(git_refs_parse(arena, input, &refs, err), err))
		return;
	require(git_refs_parse(arena, git_refs_format(arena, &refs), &again, err), err);
	assert(again.len == refs.len);
}

void fuzz(struct arena *arena, struct str input, struct error *err)
{
	uint8_t answer[DNS_MAX_MESSAGE];

	assert(dns_answer(input, answer) <= sizeof(answer));
	holds_token(input);
	fuzz_request(arena, input, err);
	fuzz_answers(arena, input, err);
	fuzz_git(arena, input, err);
}
