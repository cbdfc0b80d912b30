" :compiler acclint, then :make for the project or :make % for one file.
if exists('current_compiler')
  finish
endif
let current_compiler = 'acclint'

CompilerSet makeprg=acclint\ check\ --format\ concise
CompilerSet errorformat=%f:%l:%c:\ %t%*[a-z]:\ %m
