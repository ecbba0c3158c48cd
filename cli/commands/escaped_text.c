/* Decides which characters of outside text need an escape, and writes them as JSON's escapes. */
#include "commands/escaped_text.h"

#include "format/text_stream.h"

#include <inttypes.h>
#include <string.h>

enum { REPLACEMENT_CODE = 0xfffd };

typedef struct {
    uint32_t code;
    size_t size;
    bool is_valid;
} character;

/* Reads one UTF-8 character. A byte that starts none, as in a damaged file, stands for U+FFFD. */
static character read_character(const char *at, const char *end) {
    const uint8_t first = (uint8_t)*at;
    if (first < 0x80) return (character){first, 1, true};
    const size_t size = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    if (size > (size_t)(end - at) || cmill_utf8_valid_end(at, at + size) != at + size)
        return (character){REPLACEMENT_CODE, 1, false};
    uint32_t code = first & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) code = code << 6 | ((uint8_t)at[i] & 0x3fU);
    return (character){code, size, true};
}

/* Tells whether a character is a control character, or one that breaks or reorders a line. */
static bool is_unprintable(character each) {
    const uint32_t code = each.code;
    return !each.is_valid || code < 0x20 || (code >= 0x7f && code < 0xa0) ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* Python's str.split, which many readers of TREC files use, splits at all of these. */
static bool is_space(uint32_t code) {
    return code == ' ' || code == 0xa0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200a) ||
           code == 0x202f || code == 0x205f || code == 0x3000;
}

static bool needs_escape(character each, id_place place) {
    return is_unprintable(each) || (place == ID_IN_TREC && is_space(each.code));
}

/* Tells whether a spreadsheet would run the text. A sign or @ before one plain word, as in -12 or
 * @name, can call nothing, and many ids have that form. */
static bool is_formula(const cmill_document_id *id) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    if (id->size == 0 || id->text[0] == '\0' || !strchr("=+-@", id->text[0])) return false;
    for (size_t i = 1; i < id->size; i++)
        if (!memchr(plain, id->text[i], sizeof plain - 1)) return true;
    return id->text[0] == '=';
}

bool id_needs_quotes(const cmill_document_id *id, id_place place) {
    if (!id->text) return false;
    if (place == ID_IN_JSON || id->size == 0) return true;
    if (place == ID_IN_TABLE && (id->text[0] == '"' || is_formula(id) ||
                                 cmill_text_trim((text_span){id->text, id->size}).size < id->size))
        return true;
    for (const char *at = id->text, *end = at + id->size; at < end;) {
        const character each = read_character(at, end);
        if (needs_escape(each, place)) return true;
        at += each.size;
    }
    return false;
}

static void write_escape(FILE *to, uint32_t code) {
    if (code == '\t' || code == '\n')
        fputs(code == '\t' ? "\\t" : "\\n", to);
    else
        fprintf(to, "\\u%04" PRIx32, code);
}

static void write_json_string(FILE *to, const cmill_document_id *id, id_place place) {
    putc('"', to);
    for (const char *at = id->text, *end = at + id->size; at < end;) {
        const character each = read_character(at, end);
        /* A spreadsheet takes the quotes off, and would then see the formula. */
        if (needs_escape(each, place) || (at == id->text && is_formula(id))) {
            write_escape(to, each.code);
        } else {
            if (*at == '"' || *at == '\\') putc('\\', to);
            fwrite(at, 1, each.size, to);
        }
        at += each.size;
    }
    putc('"', to);
}

void write_id(FILE *to, const cmill_document_id *id, id_place place) {
    if (!id->text)
        fprintf(to, "%" PRId64, id->number);
    else if (id_needs_quotes(id, place))
        write_json_string(to, id, place);
    else
        fwrite(id->text, 1, id->size, to);
}

void write_json_text(FILE *to, const char *json) {
    const char *end = json + strlen(json), *unwritten = json;
    for (const char *at = json; at < end;) {
        const character each = read_character(at, end);
        if (is_unprintable(each)) {
            fwrite(unwritten, 1, (size_t)(at - unwritten), to);
            unwritten = at + each.size;
            /* JSON allows a tab or a line end only between its tokens, where it can be left out.
             * The other characters can only be inside a string. */
            if (*at != '\t' && *at != '\n' && *at != '\r') write_escape(to, each.code);
        }
        at += each.size;
    }
    fputs(unwritten, to);
}
