// Pointers that know their allocation, Fortran arrays, and what a trial is told and reports.

namespace acl {

const int NO_VARIABLE = -1, EVERY_VARIABLE = -2, NO_SITE = -1;
const int MOST_LEVELS = 8, MOST_SITES = 4096, MOST_EVENTS = 128, MOST_STALLS = 256;
const Long SHADOW_CELLS = 1 << 20, HEAP_BYTES = 256 << 20, GUARD_BYTES = 64 << 20, FOLD_BYTES = 16 << 20;

// The memory that a pointer may touch.
struct Extent {
    char *begin, *end;
    int variable;
    // Iterations of this many enclosing parallel levels each have their own copy.
    unsigned char owners;
    bool on_host;
    // Accesses go straight to the hardware.
    bool unchecked;
    // It is too large to hold, so its elements share the first FOLD_BYTES.
    bool folded;
};

template <class T> struct Ptr {
    T* at;
    Extent extent;

    ACL_METHOD Ptr operator+(Long count) const { return bytes_on(count * (Long)sizeof(T)); }
    ACL_METHOD Ptr bytes_on(Long bytes) const { return {(T*)((Word)at + bytes), extent}; }
    template <class U> ACL_METHOD Ptr<U> as() const { return {(U*)at, extent}; }
    ACL_METHOD Long address() const { return (Long)at; }
    ACL_METHOD explicit operator bool() const { return at != nullptr; }

    template <class F, class S> ACL_METHOD Ptr<F> field(F S::*member) const {
        return {&(at->*member), extent};
    }
    // An array inside a record may not spill over its neighbours.
    template <class F, class S, int N> ACL_METHOD Ptr<F> elements(F (S::*member)[N]) const {
        Ptr<F> first = {at->*member, extent};
        char *begin = (char*)first.at, *end = (char*)(first.at + N);
        if (!extent.folded && extent.begin <= begin && end <= extent.end) first.extent.begin = begin, first.extent.end = end;
        return first;
    }
};

// A pointer to storage that only this thread can reach.
template <class T> ACL_FN Ptr<T> own(T* first, Long count = 1, int variable = NO_VARIABLE) {
    return {first, {(char*)first, (char*)(first + count), variable, MOST_LEVELS, false, false}};
}

// Gives a value an address until the end of the statement.
template <class T> ACL_FN Ptr<T> temporary(T&& value) { return own(&value); }

// One dimension of a Fortran array; the stride is in bytes.
struct Axis {
    Long lower, count, stride;
    ACL_METHOD Long upper() const { return lower + count - 1; }
};

const Long OPEN_END = 1ll << 40;

template <class T, int R> struct View {
    Ptr<T> first;
    Axis axes[R];

    ACL_METHOD Long size() const {
        Long size = 1;
        for (int d = 0; d < R; d++) size *= axes[d].count;
        return size;
    }
    ACL_METHOD bool packed() const {
        Long stride = sizeof(T);
        for (int d = 0; d < R; stride *= axes[d++].count)
            if (axes[d].count > 1 && axes[d].stride != stride) return false;
        return true;
    }
    // The element that comes after `count` others in array element order.
    ACL_METHOD Ptr<T> nth(Long count) const {
        Long bytes = 0;
        for (int d = 0; d < R && axes[d].count > 0; count /= axes[d++].count)
            bytes += count % axes[d].count * axes[d].stride;
        return first.bytes_on(bytes);
    }
    template <class U> ACL_METHOD View<U, R> starting_at(Ptr<U> start) const {
        View<U, R> view = {start, {}};
        for (int d = 0; d < R; d++) view.axes[d] = axes[d];
        return view;
    }
    template <class F, class S> ACL_METHOD View<F, R> field(F S::*member) const {
        return starting_at(first.field(member));
    }
    // The element at these distances from the first.
    template <class... I> ACL_METHOD Ptr<T> at(I... given) const {
        Long distances[R] = {(Long)given...}, bytes = 0;
        for (int d = 0; d < R; d++) bytes += distances[d] * axes[d].stride;
        return first.bytes_on(bytes);
    }
    // The same bounds, with no storage and no gaps.
    ACL_METHOD View shape() const {
        View view = starting_at(Ptr<T>{});
        for (Long d = 0, stride = sizeof(T); d < R; stride *= axes[d++].count) view.axes[d].stride = stride;
        return view;
    }
    template <class... L> ACL_METHOD View counted_from(L... lowers) const {
        View view = *this;
        Long lower[R] = {(Long)lowers...};
        for (int d = 0; d < R; d++) view.axes[d].lower = lower[d];
        return view;
    }
};

// Column-major storage seen with these bounds: lower and upper for each dimension in turn.
template <class T, class... B> ACL_FN View<T, sizeof...(B) / 2> shaped(Ptr<T> first, B... given) {
    View<T, sizeof...(B) / 2> view = {first, {}};
    Long bounds[] = {(Long)given...}, stride = sizeof(T);
    for (unsigned d = 0; d < sizeof...(B) / 2; stride *= view.axes[d++].count)
        view.axes[d] = {bounds[2 * d], max(bounds[2 * d + 1] - bounds[2 * d] + 1, 0ll), stride};
    return view;
}

ACL_CALLED Long trips(Long first, Long last, Long step) {
    return max(quotient(last - first + step, step), 0ll);
}

// A subscript of a section: one element, or a triplet.
struct Cut {
    Long first, last, step;
    bool kept;
};
ACL_FN Cut only(Long index) { return {index, index, 1, false}; }
ACL_FN Cut triplet(Long first, Long last, Long step) { return {first, last, step, true}; }

template <int KEPT, class T, int R, class... C> ACL_FN View<T, KEPT> section(View<T, R> whole, C... given) {
    View<T, KEPT> part = {whole.first, {}};
    Cut cuts[R] = {given...};
    for (int d = 0, kept = 0; d < R; d++) {
        Axis axis = whole.axes[d];
        part.first = part.first.bytes_on((cuts[d].first - axis.lower) * axis.stride);
        if (cuts[d].kept)
            part.axes[kept++] = {1, trips(cuts[d].first, cuts[d].last, cuts[d].step), axis.stride * cuts[d].step};
    }
    return part;
}

enum EventKind { OUTSIDE, SUBSCRIPT, HOST_ACCESS, WRITE_WRITE, WRITE_READ, BETWEEN_GANGS, DIVERGED, UNSET };
// In place of a loop's site, these say that `who` is a CUDA thread or a gang.
const int THREADS = -1, GANGS = -2;

// The first time that something went wrong at one place in the source.
struct Event {
    Long kind, site, variable, loop, who, details[3];
};

struct Report {
    Word events, touched, out_of_steps, out_of_heap, sampled, compared, differing;
    Event event[MOST_EVENTS];
    Word heap_used, seen[MOST_SITES];
};

// Who has touched one address in one run of one parallel level.
struct Shadow {
    Word key, writer, readers[2], first_value, has_other_values;
};

enum Order { AT_ONCE, FORWARDS, BACKWARDS };
enum Integers { SEEDED, DISTINCT, ONES };
enum Placement { IN_ARENA, ON_HOST, BEFORE_GUARD, AFTER_GUARD };

struct Settings {
    // The variable that the experiment is about, and where its memory lies.
    Long subject, placement;
    // The order of a block's threads between two barriers, or of all the work in a sequential run.
    Long order;
    // What the arrays of integers hold.
    Long integers;
    // The inputs are as the finding says, and not as its repair leaves them.
    Long planted;
    Long repaired, sequential, races, unchecked, guarded, privatised, sampled, wide, unset, stalls;
    // How many steps each thread may make.
    Long budget;
};

struct Trial {
    Settings settings;
    Long step;
    char *arena, *reference, *special, *heap;
    Report* report;
    Shadow* shadow;
};

}  // namespace acl
