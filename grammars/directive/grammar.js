// One logical OpenACC 3.3, OpenMP 5.2, `!$cuf` or PGI Accelerator directive, with continuation
// lines joined.
//
// Every clause has one shape, a word with optional arguments, so that a misspelt clause still
// parses. `src/frontend/directive/vocabulary.rs` says which clauses each directive takes.

const COMPUTE = ['parallel', 'serial', 'kernels'];
const CONSTRUCTS = [
  ...COMPUTE,
  ...COMPUTE.map(name => `${name} loop`),
  'data', 'host_data', 'loop', 'atomic',
];
const STANDALONE = [
  'enter data', 'exit data', 'update', 'wait', 'cache', 'declare', 'routine',
  'init', 'shutdown', 'set',
];
const LEGACY_CONSTRUCTS = [
  'region', 'region do', 'region for', 'region loop', 'data region', 'do', 'for',
  'parallel do', 'parallel for', 'kernels do', 'kernels for',
];
const LEGACY_STANDALONE = ['updatein', 'updateout', 'mirror', 'reflected'];

// Binary operators, loosest first.
const FORTRAN_OPERATORS = [
  [/\.(eqv|neqv|xor)\./i],
  [/\.or\./i],
  [/\.and\./i],
  [/\.(eq|ne|lt|le|gt|ge)\./i, '==', '/=', '<', '<=', '>', '>='],
  ['+', '-'],
  ['*', '/'],
];
const C_OPERATORS = [
  ['||'], ['&&'], ['|'], ['^'], ['&'], ['==', '!='], ['<', '<=', '>', '>='], ['<<', '>>'],
  ['+', '-'], ['*', '/', '%'],
];
const PREFIX = 20;
const POSTFIX = 30;

// Fortran ignores letter case, and needs no blank between the words of a name.
const phrases = names => new RegExp(names.join('|').replaceAll(' ', '[ \\t]*'), 'i');
const list = (item, separator = ',') => seq(item, repeat(seq(separator, item)));
const operator = ($, ...spellings) => field('operator', alias(
  spellings.length > 1 ? choice(...spellings) : spellings[0], $.operator));

const binary = ($, levels, operand) => levels.map((spellings, level) => prec.left(2 * level + 2,
  seq(field('left', operand), operator($, ...spellings), field('right', operand))));

const range = operand => seq(
  optional(field('lower', operand)), ':', optional(field('upper', operand)),
  optional(seq(':', field('stride', operand))));

// An item before a colon is a modifier: `zero:`, `devnum:`, or a reduction's operator.
const argumentList = item => seq('(', optional(list(item, choice(',', ':'))), ')');

const clause = ($, args) => prec.right(seq(
  field('name', $.identifier),
  optional(field('dimension', $.dimension)),
  optional(field('arguments', alias(args, $.arguments)))));

const clauses = ($, one) => repeat(choice(alias(one, $.clause), ',', $.stray));

const openacc = ($, args, one) => seq(
  /acc/i,
  field('name', choice($.directive_name, $.legacy_name, $.end_name, $.identifier)),
  optional(field('arguments', alias(args, $.arguments))),
  clauses($, one));

// The words of an OpenMP directive's name combine freely, so they have the shape of clauses too.
const openmp = ($, one) => seq(/omp/i, clauses($, one));

export default grammar({
  name: 'directive',

  extras: _ => [/\s/],

  rules: {
    directive: $ => choice(
      seq('!$', choice(
        openacc($, $._fortran_arguments, $._fortran_clause), openmp($, $._fortran_clause), $._cuf)),
      seq('#pragma', choice(openacc($, $._c_arguments, $._c_clause), openmp($, $._c_clause))),
    ),

    directive_name: _ => phrases([...CONSTRUCTS, ...STANDALONE]),
    legacy_name: _ => phrases([...LEGACY_CONSTRUCTS, ...LEGACY_STANDALONE]),
    end_name: _ => token(seq(/end[ \t]*/i, phrases([...CONSTRUCTS, ...LEGACY_CONSTRUCTS]))),
    kernel_name: _ => phrases(['(end )?kernel do']),

    _cuf: $ => seq(
      /cuf/i,
      field('name', choice($.kernel_name, $.identifier)),
      optional(field('arguments', alias($._fortran_arguments, $.arguments))),
      repeat(choice($.chevrons, alias($._fortran_clause, $.clause), ',', $.stray))),
    chevrons: $ => seq('<<<', list(choice($._fortran_or_star, $.keyword_argument)), '>>>'),

    _fortran_clause: $ => clause($, $._fortran_arguments),
    _fortran_arguments: $ => argumentList(choice(
      $._fortran_or_star,
      $.common_block,
      alias(choice('+', '-', ...FORTRAN_OPERATORS.slice(0, 3).flat()), $.operator))),
    _fortran_or_star: $ => choice($._fortran, alias('*', $.operator)),
    common_block: $ => seq('/', $.identifier, '/'),

    _fortran: $ => choice(
      $.identifier,
      $.string,
      alias($._fortran_number, $.number),
      alias(/\.(true|false)\./i, $.boolean),
      alias($._fortran_group, $.group),
      alias($._fortran_member, $.member),
      alias($._fortran_apply, $.apply),
      alias($._fortran_unary, $.unary),
      alias($._fortran_binary, $.binary)),
    // The last point is a token of its own, so that `1.eq.n` is not read as `1.`.
    _fortran_number: _ => seq(
      /(\d*\.?\d+|(\d+\.?\d*|\.\d+)[ed][+-]?\d+)(_\w+)?/i, optional('.')),
    _fortran_group: $ => seq('(', list($._fortran_or_star), ')'),
    _fortran_member: $ => prec(POSTFIX,
      seq(field('base', $._fortran), operator($, '%'), field('field', $.identifier))),
    _fortran_apply: $ => prec(POSTFIX, seq(field('base', $._fortran), '(', optional(list(
      choice($._fortran, alias($._fortran_range, $.range), $.keyword_argument))), ')')),
    _fortran_range: $ => range($._fortran),
    keyword_argument: $ => seq(field('name', $.identifier), '=', field('value', $._fortran)),
    _fortran_unary: $ => choice(
      prec(7, seq(operator($, /\.not\./i), field('operand', $._fortran))),
      prec(11, seq(operator($, '+', '-'), field('operand', $._fortran)))),
    _fortran_binary: $ => choice(
      ...binary($, FORTRAN_OPERATORS, $._fortran),
      prec.right(PREFIX,
        seq(field('left', $._fortran), operator($, '**'), field('right', $._fortran)))),

    _c_clause: $ => clause($, $._c_arguments),
    _c_arguments: $ => argumentList(choice(
      $._c, alias(choice('+', '-', '*', '&', '|', '^', '&&', '||'), $.operator))),

    _c: $ => choice(
      $.identifier,
      alias(/[A-Za-z_]\w*(::[A-Za-z_]\w*)+/, $.identifier),
      $.string,
      alias(/\.?\d([\w.]|[eE][+-])*/, $.number),
      $.cast,
      $.sizeof,
      $.select,
      $.index,
      alias($._c_group, $.group),
      alias($._c_member, $.member),
      alias($._c_apply, $.apply),
      alias($._c_unary, $.unary),
      alias($._c_binary, $.binary)),
    _c_group: $ => seq('(', $._c, ')'),
    _c_member: $ => prec(POSTFIX,
      seq(field('base', $._c), operator($, '.', '->'), field('field', $.identifier))),
    _c_apply: $ => prec(POSTFIX, seq(field('base', $._c), '(', optional(list($._c)), ')')),
    index: $ => prec(POSTFIX,
      seq(field('base', $._c), '[', choice($._c, alias($._c_range, $.range)), ']')),
    _c_range: $ => range($._c),
    _c_unary: $ => prec(PREFIX + 1,
      seq(operator($, '+', '-', '!', '~', '*', '&'), field('operand', $._c))),
    _c_binary: $ => choice(...binary($, C_OPERATORS, $._c)),
    select: $ => prec.right(1, seq($._c, '?', $._c, ':', $._c)),
    cast: $ => prec(PREFIX + 1, seq($.type, field('operand', $._c))),
    sizeof: $ => seq('sizeof', choice($.type, alias($._c_group, $.group))),
    // Only a keyword tells a type from a variable.
    type: _ => token(seq(
      /\( */,
      choice(/unsigned|struct|const|char|short|int|long|float|double|size_t/, /u?int\d+_t/),
      optional(/[ *][\w *]*/),
      ')')),

    // `gang[0]`, an extension of the OpenARC compiler.
    dimension: _ => /\[\d\]/,
    identifier: _ => /[A-Za-z_$][\w$]*/,
    string: _ => /"[^"]*"|'[^']*'/,
    stray: _ => /[^\sA-Za-z_$,(]/,
  },
});
