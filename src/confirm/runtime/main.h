// Runs the trials in order, and says what happened in each.
//
//   --raw       print each report as numbers, for acclint to read
//   --list      print each plain input's name, size in bytes and type
//   NAME=FILE   run only the first trial, in full, with this input read from FILE; the result is
//               written to FILE.out

namespace acl {

bool raw_output;
const Plan* running_plan;

void hardware_fault(const char* what) {
    if (raw_output) printf("fault %s\n", what);
    else printf("%s: the hardware stopped it with %s\n", running_plan->name, what);
    fflush(stdout);
    _exit(!raw_output);
}

void catch_faults() {
    static char stack[1 << 16];
    stack_t alternate = {};
    alternate.ss_sp = stack, alternate.ss_size = sizeof stack;
    sigaltstack(&alternate, nullptr);
    struct sigaction action = {};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int) { hardware_fault("a segmentation fault"); };
    sigaction(SIGSEGV, &action, nullptr);
    sigaction(SIGBUS, &action, nullptr);
}

void print_event(const Event& event) {
    const Long* detail = event.details;
    printf("  %s: ", sites[event.site]);
    if (event.kind == OUTSIDE) printf("element %lld of %lld\n", detail[0], detail[1]);
    else if (event.kind == SUBSCRIPT) printf("subscript %lld is outside %lld:%lld\n", detail[0], detail[1], detail[2]);
    else if (event.kind == HOST_ACCESS) printf("element %lld is in host memory\n", detail[0]);
    else if (event.kind == DIVERGED) printf("only %lld of %lld threads arrive\n", detail[0], detail[1]);
    else if (event.kind == UNSET) printf("no thread has set this shared memory\n");
    else printf("races with %s for element %lld\n", sites[detail[1]], detail[2]);
}

// Returns whether anything went wrong.
bool print_report(const Plan& plan, const Report& report) {
    Word events = report.events < MOST_EVENTS ? report.events : MOST_EVENTS;
    if (raw_output) {
        printf("ran");
        for (const Long* word = (Long*)&report; word < (Long*)(report.event + events); word++) printf(" %lld", *word);
        printf("\n");
        return false;
    }
    bool failed = events || report.differing;
    printf("%s: %s\n", plan.name, failed ? "FAILED" : report.out_of_steps ? "stopped by the step budget" : "passed");
    for (Word at = 0; at < events; at++) print_event(report.event[at]);
    if (report.compared) printf("  %llu of %llu results differ\n", report.differing, report.compared);
    return failed;
}

// Moves the inputs that the command line names from their files, or back to them.
void exchange_files(char** arguments, char* arena, bool save) {
    for (; *arguments; arguments++) {
        const char* path = strchr(*arguments, '=');
        require(path, "understand the arguments: give --list, or NAME=FILE");
        const Named* input = named;
        size_t length = path++ - *arguments;
        while (input->name && (strlen(input->name) != length || strncmp(input->name, *arguments, length))) input++;
        require(input->name, "find an input of that name: see --list");
        char name[4096], *data = (char*)malloc(input->bytes + 1);
        snprintf(name, sizeof name, save ? "%s.out" : "%s", path);
        FILE* file = fopen(name, save ? "wb" : "rb");
        require(file && data, "open an input's file");
        if (save) transfer(data, arena + input->offset, input->bytes);
        size_t moved = save ? fwrite(data, 1, input->bytes, file) : fread(data, 1, input->bytes, file);
        require(moved == (size_t)input->bytes && !fclose(file), "move the whole of an input: see --list");
        if (!save) transfer(arena + input->offset, data, input->bytes);
        free(data);
    }
}

char* place_subject(Long placement) {
    Long bytes = SUBJECT_BYTES;
    if (placement == IN_ARENA) return nullptr;
    if (placement == ON_HOST) return allocate_on_host(bytes);
    char* pages = allocate_guarded(bytes);
    return placement == AFTER_GUARD ? pages : pages + bytes - SUBJECT_BYTES;
}

void run_inputs(Trial& trial, InputStep step) {
    trial.step = step;
    require(!start(acl_inputs, {INPUT_BLOCKS, 1, 1}, {INPUT_THREADS, 1, 1}, 0, trial), "make the inputs");
}

bool run_trial(const Plan& plan, Trial& trial, char** files) {
    static Report report;
    running_plan = &plan;
    trial.settings = plan.settings;
    if (*files) trial.settings.sampled = 0, trial.settings.budget = 1 << 30;
    trial.special = place_subject(plan.settings.placement);
    clear(trial.report, sizeof(Report));
    if (plan.settings.races) clear(trial.shadow, SHADOW_CELLS * sizeof(Shadow));
    run_inputs(trial, FILL);
    run_inputs(trial, TRANSFER);
    exchange_files(files, trial.arena, false);
    for (trial.step = 0; trial.step < PHASES; trial.step++) {
        const char* refusal = start(acl_run, plan.grid, plan.block, SHARED_MEMORY, trial);
        if (!refusal) continue;
        if (raw_output) printf("refused %s\n", refusal);
        else printf("%s: the launch is refused: %s\n", plan.name, refusal);
        return !raw_output;
    }
    exchange_files(files, trial.arena, true);
    if (plan.compare) run_inputs(trial, COMPARE);
    transfer(&report, trial.report, sizeof report);
    return print_report(plan, report);
}

int run_trials(char** arguments) {
    if (*arguments && !strcmp(*arguments, "--list")) {
        for (const Named* input = named; input->name; input++)
            printf("%s %lld %s\n", input->name, input->bytes, input->type);
        return 0;
    }
    raw_output = *arguments && !strcmp(*arguments, "--raw");
    arguments += raw_output;
    catch_faults();
    Trial trial = {};
    trial.arena = trial.reference = allocate(ARENA_BYTES);
    trial.heap = allocate(HEAP_BYTES);
    trial.report = (Report*)allocate(sizeof(Report));
    trial.shadow = (Shadow*)allocate(SHADOW_CELLS * sizeof(Shadow));
    bool failed = false;
    for (const Plan& plan : plans) {
        // The results so far are kept as the reference.
        if (plan.compare && trial.arena == trial.reference) trial.arena = allocate(ARENA_BYTES);
        failed |= run_trial(plan, trial, arguments);
        fflush(stdout);
        if (*arguments) break;
    }
    return failed;
}

}  // namespace acl

int main(int, char** arguments) { return acl::run_trials(arguments + 1); }
