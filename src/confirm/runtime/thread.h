// One thread: its checked accesses, its budget of steps, and its scratch memory.

namespace acl {

template <class T> struct Same { typedef T type; };

// Numbers move through volatile accesses, so that the optimiser hides no race and drops no read.
template <class T> ACL_FN auto read(T* at, int) -> decltype((void)(*at += 0), T()) { return *(volatile T*)at; }
template <class T> ACL_FN T read(T* at, long) { return *at; }
template <class T> ACL_FN auto write(T* at, T value, int) -> decltype((void)(*at += 0)) { *(volatile T*)at = value; }
template <class T> ACL_FN void write(T* at, T value, long) { *at = value; }

// Two zeros must not give zero, or the first epoch of the first block would share its key with a warp's.
ACL_FN Word mix(Word a, Word b) {
    Word x = (~a ^ a >> 29) * 0x9e3779b97f4a7c15ull + b;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ull;
    return x ^ x >> 32;
}

// Tells stored values apart, and is never 0.
template <class T> ACL_FN Word digest(const T& value) {
    Word all = 0;
    for (unsigned at = 0; at < sizeof(T); at++) all = all * 0x100000001b3ull + ((const unsigned char*)&value)[at];
    return all << 1 | 1;
}

// One running parallel loop, or one of the blocks, warps and lanes of a launch.
struct Level {
    Word run;
    Long who;
    // Two workers are the same at this level when they agree above this bit.
    int loop, low_bit;
    // Each gang runs its iterations one after another.
    bool by_gang;
    // Its iterations are spread over the threads of a gang.
    bool has_threads;
};

enum Access { READ, WRITE, ATOMIC };

struct Thread : Position {
    const Trial& trial;
    Level levels[MOST_LEVELS];
    int depth = 0;
    Long steps = 0, stalls = 0;
    // Its OpenMP team: how many threads it has, if any, and which of the levels stands for it.
    Long team_size = 0, team_number = 0, team_count = 1;
    int team_level = 0, locks_held = 0;
    Word* locks = nullptr;
    Word gang_loops = 0, lane_loops = 0, serial_loops = 0, barriers = 0, rounds = 0, unseen_calls = 0;
    char *chunk = nullptr, *top = nullptr, *chunk_end = nullptr, *private_copy = nullptr;

    ACL_METHOD explicit Thread(const Trial& trial) : Position(position()), trial(trial) {}

    ACL_METHOD Long lane() const { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
    ACL_METHOD Long lanes() const { return blockDim.x * blockDim.y * blockDim.z; }
    ACL_METHOD Long gang() const { return blockIdx.x + gridDim.x * (blockIdx.y + (Long)gridDim.y * blockIdx.z); }
    ACL_METHOD Long gangs() const { return (Long)gridDim.x * gridDim.y * gridDim.z; }
    ACL_METHOD bool leads() const { return lane() == 0; }

    // Every loop trip and every access is paid for, roughly by its time. When one thread runs out, all stop.
    ACL_METHOD bool step(Long cost = 1) {
        steps += cost;
        return (steps & 1023) >= cost && steps < trial.settings.budget ? true : may_go_on();
    }
    ACL_CALLED bool may_go_on() {
        let_others_run();
        if (steps < trial.settings.budget && !read(&trial.report->out_of_steps, 0)) return true;
        steps = trial.settings.budget;
        write(&trial.report->out_of_steps, 1ull, 0);
        return false;
    }

    template <class T> ACL_CALLED T load(Ptr<T> from, int site) {
        T* at = (T*)admit((char*)from.at, from.extent, sizeof(T), alignof(T), READ, site);
        T value = at ? read(at, 0) : T{};
        if (trial.settings.stalls) stall(from.extent.variable);
        return value;
    }
    // Threads in step with each other rarely lose an update. One that waits with a value in hand does.
    ACL_CALLED void stall(int variable) {
        if (concerns(variable) && stalls++ < MOST_STALLS) linger(mix(mix(gang(), lane()), stalls) % 64);
    }
    template <class T> ACL_CALLED void store(Ptr<T> to, typename Same<T>::type value, int site) {
        T* at = (T*)admit((char*)to.at, to.extent, sizeof(T), alignof(T), WRITE, site, digest(value));
        if (at) write(at, value, 0);
    }

    ACL_METHOD Long subscript(Long index, Long lower, Long upper, int variable, int site) {
        if ((index < lower || index > upper) && site != NO_SITE && !guards(variable))
            record(SUBSCRIPT, site, variable, depth - 1, index, lower, upper);
        return index;
    }
    template <class T> ACL_CALLED Ptr<T> element(Ptr<T> array, Long count, Long each, int site, Long index) {
        return array + each * subscript(index, 0, count - 1, array.extent.variable, site);
    }
    template <class T, int R, class... I> ACL_CALLED Ptr<T> element(const View<T, R>& array, int site, I... given) {
        Long indices[R] = {(Long)given...}, bytes = 0;
        for (int d = 0; d < R; d++) {
            Axis axis = array.axes[d];
            subscript(indices[d], axis.lower, axis.upper(), array.first.extent.variable, site);
            bytes += (indices[d] - axis.lower) * axis.stride;
        }
        return array.first.bytes_on(bytes);
    }

    // One call for an access, since each call adds to the time of compiling.
    template <class T, int R, class... I> ACL_CALLED T get(const View<T, R>& array, int site, I... given) {
        return load(element(array, site, given...), site);
    }
    template <class T, int R, class... I> ACL_CALLED void put(T value, const View<T, R>& array, int site, I... given) {
        store(element(array, site, given...), value, site);
    }

    // Replaces the value by `change(old)` in one indivisible step, and returns the old one.
    template <class T, class F> ACL_METHOD T atomic(Ptr<T> target, int site, F change) {
        T* at = (T*)admit((char*)target.at, target.extent, sizeof(T), alignof(T), ATOMIC, site);
        return at ? update(at, change) : T{};
    }
    template <class T, class F> ACL_CALLED T update(T* at, F change) {
        static_assert(sizeof(T) <= 8, "an atomic operation on more than 8 bytes");
        Word* word = (Word*)((Word)at & ~7ull);
        int low = 8 * ((Word)at & 7);
        Word mask = ~0ull >> (64 - 8 * sizeof(T)) << low, seen = read(word, 0);
        for (Long tries = 0;; tries++) {
            T old = same_bits<T>(seen >> low);
            Word wanted = (seen & ~mask) | same_bits<Word>((T)change(old)) << low;
            Word found = compare_and_swap(word, seen, wanted);
            if (found == seen || tries > trial.settings.budget) return old;
            seen = found;
        }
    }
    // Sums are the only complex operations whose parts are independent.
    template <class T, class F> ACL_METHOD Complex<T> update(Complex<T>* at, F change) {
        T re = update(&at->re, [&](T old) { return Complex<T>(change(Complex<T>(old, 0))).re; });
        T im = update(&at->im, [&](T old) { return Complex<T>(change(Complex<T>(0, old))).im; });
        return {re, im};
    }

    // Zeroed memory that lasts until the innermost `Frame` ends.
    template <class T> ACL_CALLED Ptr<T> scratch(Long count, int variable = NO_VARIABLE) {
        count = min(max(count, 0ll), HEAP_BYTES);
        char* begin = take(count * sizeof(T));
        char* end = begin ? begin + count * sizeof(T) : begin;
        return {(T*)begin, {begin, end, variable, (unsigned char)depth, false, false}};
    }
    template <class T, int R> ACL_METHOD View<T, R> scratch(View<T, R> shape, int variable = NO_VARIABLE) {
        return shape.starting_at(scratch<T>(shape.size(), variable));
    }
    template <class T> ACL_CALLED void copy(Ptr<T> to, Ptr<T> from, Long count) {
        for (Long i = 0; i < count && step(); i++) store(to + i, load(from + i, NO_SITE), NO_SITE);
    }
    template <class T> ACL_METHOD Ptr<T> block_shared(Long offset, Long bytes, int variable) {
        char* begin = shared + offset;
        return {(T*)begin, {begin, begin + max(bytes, 0ll), variable, 1, false, false}};
    }

    ACL_CALLED char* take(Long bytes) {
        bytes = (bytes + 16) & ~15ll;
        if (bytes > chunk_end - top) {
            Long size = max(bytes, 1024ll);
            char* fresh = claim(size);
            if (!fresh) return nullptr;
            chunk = top = fresh, chunk_end = fresh + size;
        }
        for (Long at = 0; at < bytes; at += 8) *(Word*)(top + at) = 0;
        top += bytes;
        return top - bytes;
    }
    ACL_METHOD char* claim(Long bytes) {
        Word start = fetch_add(&trial.report->heap_used, bytes);
        if (start + bytes <= HEAP_BYTES) return trial.heap + start;
        write(&trial.report->out_of_heap, 1ull, 0);
        return nullptr;
    }

    ACL_METHOD bool concerns(int variable) const {
        return variable != NO_VARIABLE &&
               (variable == trial.settings.subject || trial.settings.subject == EVERY_VARIABLE);
    }
    ACL_METHOD bool guards(int variable) const { return trial.settings.guarded && concerns(variable); }

    // The address to use, or null for an access that is recorded as a fault and left out.
    ACL_CALLED char* admit(char* at, Extent extent, Long size, Long alignment, Access access, int site, Word value = 0) {
        Long offset = (Word)at - (Word)extent.begin, bytes = extent.end - extent.begin;
        // A thread whose loop was cut short is on a path that the code would not take.
        bool takes_turns = trial.settings.order != AT_ONCE && !trial.settings.sequential;
        if ((Word)at & (alignment - 1) || !step(takes_turns ? 1 + lanes() / 8 : 1)) return nullptr;
        char* named = at;
        if (extent.folded && offset >= 0)
            at = extent.begin + (offset < bytes ? min(offset % FOLD_BYTES, FOLD_BYTES - size) : FOLD_BYTES + offset - bytes);
        if (extent.unchecked && offset > -GUARD_BYTES && offset < bytes + GUARD_BYTES - size) return at;
        if (extent.on_host || offset < 0 || offset > bytes - size) {
            Long element = (offset - (offset < 0 ? size - 1 : 0)) / size;
            if (!guards(extent.variable))
                record(extent.on_host ? HOST_ACCESS : OUTSIDE, site, extent.variable, depth - 1, element, bytes / size, access);
            return nullptr;
        }
        if (!concerns(extent.variable)) return at;
        if (!read(&trial.report->touched, 0)) write(&trial.report->touched, 1ull, 0);
        if (trial.settings.privatised && !extent.folded) return privatised(at, extent);
        if (trial.settings.unset && extent.owners == 1) track_shared(at, size, access, site, extent.variable);
        if (trial.settings.races && site != NO_SITE) {
            let_others_run();
            // A lock orders a gang's own threads, and no others.
            for (int level = locks_held ? 0 : min(depth, MOST_LEVELS) - 1; level >= extent.owners; level--)
                if (!levels[level].by_gang || !extent.owners)
                    watch(named, level, access, site, extent.variable, offset / size, value);
        }
        return at;
    }

    char* private_origin = nullptr;
    ACL_CALLED char* privatised(char* at, Extent extent) {
        if (private_origin != extent.begin) {
            Long bytes = extent.end - extent.begin;
            private_copy = claim((bytes + 31) & ~15ll);
            if (!private_copy) return nullptr;
            private_origin = extent.begin, private_copy += (Word)extent.begin & 15;
            for (Long i = 0; i < bytes; i++) private_copy[i] = extent.begin[i];
        }
        return private_copy + (at - extent.begin);
    }

    // A full table forgets accesses, so a race may be missed but is never made up.
    ACL_METHOD Shadow* shadow_of(char* at, Word run) {
        Word key = mix(run, (Word)at) | 1;
        for (int probe = 0; probe < 4; probe++) {
            Shadow* cell = trial.shadow + ((key >> 8) + probe) % SHADOW_CELLS;
            Word owner = read(&cell->key, 0);
            if (!owner) owner = compare_and_swap(&cell->key, 0ull, key);
            if (!owner || owner == key) return cell;
        }
        return nullptr;
    }
    // Records a read of a word of shared memory that no thread of the block has written.
    ACL_CALLED void track_shared(char* at, Long size, Access access, int site, int variable) {
        for (Long done = 0; done < (access == READ ? 1 : size); done += 4) {
            Shadow* cell = shadow_of((char*)((Word)(at + done) & ~3ull), mix(~gang(), 0));
            if (cell && access != WRITE && !read(&cell->writer, 0)) record(UNSET, site, variable, 0, 0, 0, 0);
            if (cell && access != READ) write(&cell->writer, 1ull, 0);
        }
    }
    ACL_CALLED void watch(char* at, int level, Access access, int site, int variable, Long element, Word value) {
        const Level& here = levels[level];
        step(8);
        Shadow* cell = shadow_of(at, mix(mix(here.run, unseen_calls), variable));
        if (!cell) return;
        Word me = (Word)here.who << 13 | (site % MOST_SITES) << 1 | 1;
        auto is_other = [&](Word mark) { return mark && (mark ^ me) >> (13 + here.low_bit); };
        auto clash = [&](Word mark, int kind) {
            if (!is_other(mark)) return;
            kind = here.loop == GANGS ? BETWEEN_GANGS : kind;
            record(kind, site, variable, level, mark >> 13, (mark >> 1) % MOST_SITES, element);
        };
        // Like a read, an atomic operation clashes only with a plain write.
        if (access == WRITE) {
            // Writes of one value leave the same, whatever their order.
            Word first_value = compare_and_swap(&cell->first_value, 0ull, value);
            if (!value || (first_value && first_value != value)) write(&cell->has_other_values, 1ull, 0);
            fence();
            Word writer = exchange(&cell->writer, me);
            if (read(&cell->has_other_values, 0)) clash(writer, WRITE_WRITE);
            fence();
            for (Word& reader : cell->readers) clash(read(&reader, 0), WRITE_READ);
            return;
        }
        Word first = read(&cell->readers[0], 0);
        if (!first) first = compare_and_swap(&cell->readers[0], 0ull, me);
        if (is_other(first) && !read(&cell->readers[1], 0)) compare_and_swap(&cell->readers[1], 0ull, me);
        fence();
        clash(read(&cell->writer, 0), WRITE_READ);
    }

    ACL_CALLED void record(int kind, int site, int variable, int level, Long a, Long b, Long c) {
        Report& report = *trial.report;
        if (site == NO_SITE || read(&report.out_of_steps, 0)) return;
        Word bit = 1ull << (kind + 8 * concerns(variable)), *seen = &report.seen[site % MOST_SITES];
        if (read(seen, 0) & bit || fetch_or(seen, bit) & bit) return;
        // Half of the log is kept for the variable that the experiment is about.
        if (!concerns(variable) && read(&report.events, 0) >= MOST_EVENTS / 2) return;
        Word at = fetch_add(&report.events, 1);
        const Level& here = levels[min(max(level, 0), MOST_LEVELS - 1)];
        if (at < MOST_EVENTS) report.event[at] = {kind, site, variable, here.loop, here.who, {a, b, c}};
    }
};

// Gives back the scratch memory taken during its life.
struct Frame {
    Thread& t;
    char *chunk, *top;
    ACL_METHOD explicit Frame(Thread& t) : t(t), chunk(t.chunk), top(t.top) {}
    ACL_METHOD ~Frame() { t.top = t.chunk == chunk ? top : t.chunk; }
};

// A section passed where neighbouring elements are expected: copied in, and back if it changed.
template <class T, int R> struct Packed {
    Thread& t;
    View<T, R> whole;
    int site;
    Ptr<T> first;
    ACL_METHOD Packed(Thread& t, View<T, R> whole, int site) : t(t), whole(whole), site(site), first(whole.first) {
        if (whole.packed()) return;
        first = t.scratch<T>(2 * whole.size());
        for (Long i = 0; i < whole.size() && t.step(); i++) t.store(first + i, t.load(whole.nth(i), site), NO_SITE);
        t.copy(first + whole.size(), first, whole.size());
    }
    ACL_METHOD ~Packed() {
        for (Long i = 0; !whole.packed() && i < whole.size() && t.step(); i++) {
            T now = t.load(first + i, NO_SITE), before = t.load(first + whole.size() + i, NO_SITE);
            bool changed = false;
            for (unsigned at = 0; at < sizeof(T); at++) changed |= ((char*)&now)[at] != ((char*)&before)[at];
            if (changed) t.store(whole.nth(i), now, site);
        }
    }
};

}  // namespace acl
