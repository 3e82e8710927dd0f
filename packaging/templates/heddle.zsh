#compdef heddle

local curcontext=$curcontext context line state state_descr subcommand word
local -A opt_args
local -a subcommands=(@SUBCOMMANDS@)

for word in $words[2,CURRENT-1]; do
  [[ -z $subcommand && -n ${(M)subcommands:#$word:*} ]] && subcommand=$word
done

case $subcommand in
@CASES@
esac
local result=$?

if [[ $state == first ]]; then
  _describe subcommand subcommands && result=0
  _files -g '*.hd' && result=0
fi
return result
