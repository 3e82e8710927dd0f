_heddle() {
  local current=$2 previous=$3 subcommands="@SUBCOMMANDS@" subcommand= word words= files=yes
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -z $subcommand && " $subcommands " == *" $word "* ]] && subcommand=$word
  done
  [[ $subcommand ]] || words=$subcommands
  # Bash splits --flag=value into three words.
  if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
    current=
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  case $subcommand:$previous:$current in
@CASES@
  esac
  mapfile -t COMPREPLY < <(compgen ${files:+-f} -W "$words" -- "$current")
}
complete -o filenames -F _heddle heddle
