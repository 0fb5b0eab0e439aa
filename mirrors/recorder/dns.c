/* RFC 1035, section 4.1. */
#include "mirrors/recorder/dns.h"

#include <arpa/nameser.h>
#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#define FLAG_RESPONSE 0x80
#define FLAG_AUTHORITATIVE 0x04
#define FLAG_RECURSION_DESIRED 0x01
#define FLAG_RECURSION_AVAILABLE 0x80
#define OPCODE_MASK 0x78

/* The length of the header and its one question, or zero. */
static size_t question_end(const uint8_t *bytes, size_t len)
{
	size_t at = NS_HFIXEDSZ;

	if (bytes[2] & OPCODE_MASK || bytes[4] != 0 || bytes[5] != 1)
		return 0;
	while (at < len && bytes[at] && bytes[at] <= NS_MAXLABEL)
		at += 1 + bytes[at];
	if (at >= len || bytes[at] || at - NS_HFIXEDSZ >= NS_MAXCDNAME)
		return 0;
	at += 1 + NS_QFIXEDSZ;
	return at <= len ? at : 0;
}

size_t dns_answer(struct str query, uint8_t answer[DNS_MAX_MESSAGE])
{
	static const uint8_t asks_address[] = { 0, ns_t_a, 0, ns_c_in };
	/* A pointer to the question's name, the type and class, a minute to live, the address. */
	static const uint8_t record[] = "\xc0\x0c\0\x01\0\x01\0\0\0\x3c\0\x04\x7f\0\0\x01";
	const uint8_t *bytes = (const uint8_t *)query.ptr;

	if (query.len < NS_HFIXEDSZ || bytes[2] & FLAG_RESPONSE)
		return 0;
	size_t len = question_end(bytes, query.len);

	memcpy(answer, bytes, len ?: NS_HFIXEDSZ);
	answer[2] = FLAG_RESPONSE | FLAG_AUTHORITATIVE | (bytes[2] & FLAG_RECURSION_DESIRED);
	answer[3] = FLAG_RECURSION_AVAILABLE | (len ? ns_r_noerror : ns_r_formerr);
	memset(answer + 4, 0, NS_HFIXEDSZ - 4);
	if (!len)
		return NS_HFIXEDSZ;
	answer[5] = 1;
	if (memcmp(bytes + len - NS_QFIXEDSZ, asks_address, NS_QFIXEDSZ) != 0)
		return len;
	answer[7] = 1;
	memcpy(answer + len, record, sizeof(record) - 1);
	return len + sizeof(record) - 1;
}

void dns_serve(int fd)
{
	struct pollfd watched = { .fd = fd, .events = POLLIN | POLLRDHUP };

	while (TEMP_FAILURE_RETRY(poll(&watched, 1, -1)) > 0 && !(watched.revents & POLLRDHUP)) {
		char query[DNS_MAX_MESSAGE];
		uint8_t answer[DNS_MAX_MESSAGE];
		struct sockaddr_in client;
		socklen_t size = sizeof(client);
		ssize_t got = recvfrom(fd, query, sizeof(query), MSG_DONTWAIT,
				       (struct sockaddr *)&client, &size);
		size_t len = got > 0 ? dns_answer((struct str){ query, got }, answer) : 0;

		if (len)
			sendto(fd, answer, len, MSG_DONTWAIT, (struct sockaddr *)&client, size);
	}
}
