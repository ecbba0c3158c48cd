/* A pickle is a program for a stack machine. This has the few instructions of protocols 3 to 5 with
 * which Python writes a dict of ids, and refuses any other. Python's module pickletools describes
 * them. */
#include "collection/import/pickled_ids.h"

#include "base/error.h"
#include "os/converter.h"
#include "os/input_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef enum {
    VALUE_OTHER, /* anything whose contents do not matter */
    VALUE_MARK,
    VALUE_DICT,
    VALUE_NUMBER,
    VALUE_TEXT,
    VALUE_BYTES,
    /* NumPy writes an id as scalar(dtype(NAME, ...), BYTES). The steps to that are these values. */
    VALUE_SCALAR_FUNCTION,
    VALUE_DTYPE_FUNCTION,
    VALUE_DTYPE_ARGUMENTS,
    VALUE_DTYPE,
    VALUE_SCALAR_ARGUMENTS
} value_kind;

typedef struct {
    uint8_t *data;
    uint64_t size;
    int64_t number; /* For NumPy's values, this is the first letter of the dtype's name. */
    value_kind kind;
} value;

typedef struct {
    value *items;
    size_t count, capacity;
} value_list;

typedef struct {
    const char *path;
    cmill_error *error;
    uint8_t *at, *end;
    value_list stack, memo;
    text_converter converter;
    cmill_document_id *ids;
    uint8_t *is_known; /* a byte for each document */
    uint64_t count, known_count;
} unpickler;

static cmill_status refuse(const unpickler *self) {
    return FAIL_DAMAGED(self->error,
                        PATH_FORMAT " is damaged, or has an id that is neither a str nor an int of "
                                    "64 bits",
                        self->path);
}

static cmill_status append(const unpickler *self, value_list *list, value item) {
    if (list->count == list->capacity) {
        value *grown = realloc(list->items, (2 * list->capacity + 64) * sizeof *grown);
        if (!grown) return FAIL_MEMORY(self->error, "PyLate's ids");
        list->items = grown;
        list->capacity = 2 * list->capacity + 64;
    }
    list->items[list->count++] = item;
    return CMILL_OK;
}

static cmill_status push(unpickler *self, value item) {
    return append(self, &self->stack, item);
}

/* Takes `count` values off the stack, and sets *taken to the lowest. They last until a push. */
static cmill_status pop(unpickler *self, size_t count, value **taken) {
    if (count > self->stack.count || !self->stack.items) return refuse(self);
    self->stack.count -= count;
    *taken = self->stack.items + self->stack.count;
    return CMILL_OK;
}

/* Does the same for the values above the last mark, and removes that. */
static cmill_status pop_to_mark(unpickler *self, value **taken, size_t *count) {
    for (*count = 0; *count < self->stack.count; ++*count) {
        if (self->stack.items[self->stack.count - *count - 1].kind != VALUE_MARK) continue;
        TRY(pop(self, *count, taken));
        self->stack.count--;
        return CMILL_OK;
    }
    return refuse(self);
}

/* ---- Operands ---- */

static cmill_status take_bytes(unpickler *self, uint64_t size, value *item) {
    if (size > (uint64_t)(self->end - self->at)) return refuse(self);
    *item = (value){self->at, size, 0, VALUE_BYTES};
    self->at += size;
    return CMILL_OK;
}

/* Turns little-endian bytes into a number. */
static cmill_status as_number(const unpickler *self, value *item, bool is_signed) {
    if (item->size > sizeof item->number) return refuse(self);
    const bool has_top_bit = item->size > 0 && item->data[item->size - 1] >> 7;
    if (has_top_bit && !is_signed && item->size == sizeof item->number) return refuse(self);
    item->number = has_top_bit && is_signed ? -1 : 0;
    memcpy(&item->number, item->data, item->size);
    item->kind = VALUE_NUMBER;
    return CMILL_OK;
}

static cmill_status take_number(unpickler *self, size_t size, bool is_signed, value *item) {
    TRY(take_bytes(self, size, item));
    return as_number(self, item, is_signed);
}

/* Takes bytes that follow their count, which has `count_size` bytes itself. */
static cmill_status take_counted(unpickler *self, size_t count_size, value_kind kind, value *item) {
    TRY(take_number(self, count_size, false, item));
    TRY(take_bytes(self, (uint64_t)item->number, item));
    item->kind = kind;
    return CMILL_OK;
}

static cmill_status take_line(unpickler *self, value *item) {
    const uint8_t *line_end = memchr(self->at, '\n', (size_t)(self->end - self->at));
    if (!line_end) return refuse(self);
    TRY(take_bytes(self, (uint64_t)(line_end - self->at), item));
    self->at++;
    return CMILL_OK;
}

/* ---- NumPy's scalars ---- */

static bool starts_with(value item, const char *text) {
    return item.size >= strlen(text) && memcmp(item.data, text, strlen(text)) == 0;
}

static cmill_status name_function(const unpickler *self, value module, value name, value *item) {
    const bool is_scalar = name.size == strlen("scalar") && starts_with(name, "scalar");
    const bool is_dtype = name.size == strlen("dtype") && starts_with(name, "dtype");
    if (!starts_with(module, "numpy") || !(is_scalar || is_dtype)) return refuse(self);
    *item = (value){.kind = is_scalar ? VALUE_SCALAR_FUNCTION : VALUE_DTYPE_FUNCTION};
    return CMILL_OK;
}

static value tuple_of(const value *items, size_t count) {
    if (count == 3 && items[0].kind == VALUE_TEXT && items[0].size > 0)
        return (value){.number = items[0].data[0], .kind = VALUE_DTYPE_ARGUMENTS};
    if (count == 2 && items[0].kind == VALUE_DTYPE && items[1].kind == VALUE_BYTES)
        return (value){items[1].data, items[1].size, items[0].number, VALUE_SCALAR_ARGUMENTS};
    return (value){0};
}

/* Converts NumPy's text, which is UTF-32, where it lies. No character gets longer. */
static cmill_status as_text(unpickler *self, value *item) {
    char converted[CMILL_COLLECTION_MAX_ID_BYTES];
    if (!self->converter.is_open)
        TRY(cmill_converter_open(&self->converter, "UTF-32LE", self->error));
    conversion work = {(char *)item->data, (char *)item->data + item->size, converted,
                       converted + sizeof converted};
    if (cmill_converter_run(&self->converter, &work) != CONVERTED_ALL) return refuse(self);
    *item = (value){item->data, (uint64_t)(work.to - converted), 0, VALUE_TEXT};
    memcpy(item->data, converted, item->size);
    return CMILL_OK;
}

/* Gives the value that a call would have. */
static cmill_status evaluate(unpickler *self, value function, value arguments, value *item) {
    *item = arguments;
    if (function.kind == VALUE_DTYPE_FUNCTION && arguments.kind == VALUE_DTYPE_ARGUMENTS) {
        item->kind = VALUE_DTYPE;
        return CMILL_OK;
    }
    if (function.kind != VALUE_SCALAR_FUNCTION || arguments.kind != VALUE_SCALAR_ARGUMENTS)
        return refuse(self);
    if (item->number == 'U') return as_text(self, item);
    if (item->number == 'i' || item->number == 'u')
        return as_number(self, item, item->number == 'i');
    return refuse(self);
}

/* ---- Instructions ---- */

/* Takes ids from `count` keys and values, which were just popped and lay from place `first` on. */
static cmill_status set_items(unpickler *self, size_t first, size_t count) {
    if (count % 2 != 0 || self->stack.count != 1 || self->stack.items[0].kind != VALUE_DICT)
        return refuse(self);
    for (const value *items = self->stack.items + first; count > 0; items += 2, count -= 2) {
        const value id = items[1];
        if (items->kind != VALUE_NUMBER || (id.kind != VALUE_NUMBER && id.kind != VALUE_TEXT))
            return refuse(self);
        const uint64_t document = (uint64_t)items->number;
        if (document >= self->count)
            return FAIL_DAMAGED(self->error,
                                PATH_FORMAT " has an id for document %" PRId64
                                            ", but the index has %" PRIu64 " documents",
                                self->path, items->number, self->count);
        self->ids[document] = id.kind == VALUE_TEXT
                                  ? (cmill_document_id){(const char *)id.data, id.size, 0}
                                  : (cmill_document_id){.number = id.number};
        self->known_count += !self->is_known[document];
        self->is_known[document] = true;
    }
    return CMILL_OK;
}

/* Python numbers the values that it remembers in order, so each is appended. */
static cmill_status remember(unpickler *self, size_t number_size) {
    value number = {.number = (int64_t)self->memo.count};
    if (number_size > 0) TRY(take_number(self, number_size, false, &number));
    if (self->stack.count == 0 || number.number != (int64_t)self->memo.count) return refuse(self);
    return append(self, &self->memo, self->stack.items[self->stack.count - 1]);
}

static cmill_status recall(unpickler *self, size_t number_size, value *item) {
    TRY(take_number(self, number_size, false, item));
    if ((uint64_t)item->number >= self->memo.count) return refuse(self);
    *item = self->memo.items[item->number];
    return CMILL_OK;
}

/* Runs an instruction that gives a value, which is then to be pushed. */
static cmill_status make_value(unpickler *self, uint8_t opcode, value *item) {
    value *taken, name;
    size_t count = opcode == 0x86 ? 2 : 3;
    switch (opcode) {
    case '}': item->kind = VALUE_DICT; return CMILL_OK; /* EMPTY_DICT */
    case '(': item->kind = VALUE_MARK; return CMILL_OK; /* MARK */
    case 'N':                                           /* NONE */
    case 0x88:                                          /* NEWTRUE */
    case 0x89: return CMILL_OK;                         /* NEWFALSE */
    case 'K': return take_number(self, 1, false, item); /* BININT1 */
    case 'M': return take_number(self, 2, false, item); /* BININT2 */
    case 'J': return take_number(self, 4, true, item);  /* BININT */
    case 0x8a:                                          /* LONG1 */
        TRY(take_counted(self, 1, VALUE_BYTES, item));
        return as_number(self, item, true);
    case 0x8c: return take_counted(self, 1, VALUE_TEXT, item); /* SHORT_BINUNICODE */
    case 'X': return take_counted(self, 4, VALUE_TEXT, item);  /* BINUNICODE */
    case 'C': return take_counted(self, 1, VALUE_BYTES, item); /* SHORT_BINBYTES */
    case 'B': return take_counted(self, 4, VALUE_BYTES, item); /* BINBYTES */
    case 'h': return recall(self, 1, item);                    /* BINGET */
    case 'j': return recall(self, 4, item);                    /* LONG_BINGET */
    case 'c':                                                  /* GLOBAL */
        TRY(take_line(self, item));
        TRY(take_line(self, &name));
        return name_function(self, *item, name, item);
    case 0x93: /* STACK_GLOBAL */
        TRY(pop(self, 2, &taken));
        return name_function(self, taken[0], taken[1], item);
    case 't':  /* TUPLE */
    case 0x86: /* TUPLE2 */
    case 0x87: /* TUPLE3 */
        TRY(opcode == 't' ? pop_to_mark(self, &taken, &count) : pop(self, count, &taken));
        *item = tuple_of(taken, count);
        return CMILL_OK;
    case 'R': /* REDUCE */
        TRY(pop(self, 2, &taken));
        return evaluate(self, taken[0], taken[1], item);
    default: return refuse(self);
    }
}

static cmill_status run_instruction(unpickler *self, uint8_t opcode) {
    value item = {0}, *taken;
    size_t count;
    switch (opcode) {
    case 0x80: return take_bytes(self, 1, &item); /* PROTO */
    case 0x95: return take_bytes(self, 8, &item); /* FRAME */
    case 0x94: return remember(self, 0);          /* MEMOIZE */
    case 'q': return remember(self, 1);           /* BINPUT */
    case 'r': return remember(self, 4);           /* LONG_BINPUT */
    case 'b': return pop(self, 1, &taken);        /* BUILD, which gives a dtype its details */
    case 's': /* SETITEM */ TRY(pop(self, 2, &taken)); return set_items(self, self->stack.count, 2);
    case 'u': /* SETITEMS */
        TRY(pop_to_mark(self, &taken, &count));
        return set_items(self, self->stack.count + 1, count);
    default: TRY(make_value(self, opcode, &item)); return push(self, item);
    }
}

static cmill_status run_pickle(unpickler *self) {
    while (self->at < self->end && *self->at != '.') TRY(run_instruction(self, *self->at++));
    if (self->at == self->end || self->stack.count != 1) return refuse(self);
    if (self->known_count == self->count) return CMILL_OK;
    return FAIL_DAMAGED(self->error,
                        PATH_FORMAT " has %" PRIu64 " ids, but the index has %" PRIu64 " documents",
                        self->path, self->known_count, self->count);
}

static cmill_status read_file(pickled_ids *read, unpickler *self, const input_file *file) {
    read->pickle = malloc(file->size + 1);
    read->ids = calloc(self->count + 1, sizeof *read->ids);
    self->is_known = calloc(self->count + 1, 1);
    if (!read->pickle || !read->ids || !self->is_known)
        return FAIL_MEMORY(self->error, "PyLate's ids");
    TRY(cmill_input_read(file, read->pickle, file->size, 0, self->error));
    self->ids = read->ids;
    self->at = read->pickle;
    self->end = read->pickle + file->size;
    return run_pickle(self);
}

cmill_status cmill_pickled_ids_read(pickled_ids *read, const char *path, uint64_t count,
                                    cmill_error *error) {
    input_file file;
    TRY(cmill_input_open(&file, path, error));
    unpickler self = {.path = path, .error = error, .count = count};
    const cmill_status status = read_file(read, &self, &file);
    cmill_converter_close(&self.converter);
    free(self.stack.items);
    free(self.memo.items);
    free(self.is_known);
    cmill_input_close(&file);
    return status;
}

void cmill_pickled_ids_release(pickled_ids *read) {
    free(read->ids);
    free(read->pickle);
}
