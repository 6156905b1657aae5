/* Something to profile: for three seconds, makes up text, counts its words and ranks them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORDS = 60000, LONGEST = 8, SLOTS = 1 << 17, SECONDS = 3 };

struct entry {
    const char *word;
    unsigned count;
};

static char text[WORDS * (LONGEST + 1) + 1];
static struct entry table[SLOTS];

static unsigned next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 33;
}

static char *make_word(char *at) {
    for (unsigned left = 1 + next_random() % LONGEST; left; left--)
        *at++ = (char)('a' + next_random() % 6);
    *at++ = ' ';
    return at;
}

static void make_text(void) {
    char *at = text;
    for (int word = 0; word < WORDS; word++)
        at = make_word(at);
    *at = '\0';
}

static uint32_t hash(const char *word) {
    uint32_t sum = 5381;
    while (*word)
        sum = sum * 2654435761U + (unsigned char)*word++;
    return sum >> 8;
}

static struct entry *find_entry(const char *word) {
    uint32_t slot = hash(word) % SLOTS;
    while (table[slot].word && strcmp(table[slot].word, word) != 0)
        slot = (slot + 1) % SLOTS;
    table[slot].word = word;
    return &table[slot];
}

static void count_words(void) {
    memset(table, 0, sizeof(table));
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        find_entry(word)->count++;
}

static int compare_entries(const void *one, const void *other) {
    const struct entry *left = one, *right = other;
    return (int)(right->count - left->count) ?: strcmp(left->word, right->word);
}

static size_t rank_words(void) {
    size_t used = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        if (table[slot].word)
            table[used++] = table[slot];
    }
    qsort(table, used, sizeof(*table), compare_entries);
    return used;
}

static void write_ranking(size_t count) {
    FILE *file = tmpfile();
    if (!file)
        return;
    for (size_t place = 0; place < count; place++)
        fprintf(file, "%zu %s %u\n", place + 1, table[place].word, table[place].count);
    fclose(file);
}

int main(void) {
    while (clock() < SECONDS * CLOCKS_PER_SEC) {
        make_text();
        count_words();
        write_ranking(rank_words());
    }
    return 0;
}
